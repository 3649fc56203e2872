#include <bycatch/batch_sink.hpp>

#include "core/halving.hpp"
#include "runner/exceptions.hpp"

namespace bycatch::detail {

void write_in_halves(std::size_t rows, std::size_t max_batch,
                     const std::function<Result<>(std::span<const std::size_t>)>& write,
                     std::vector<Rejection>& rejections) {
  for (std::size_t first = 0, end = 0; first < rows; first = end) {
    end = first + std::min(max_batch, rows - first);
    for (Halving halving(end - first); !halving.is_done();) {
      Halving::Part part = halving.part();
      for (std::size_t& row : part) row += first;
      Result<> written;
      try {
        written = write(part);
      } catch (...) {
        written = std::unexpected(current_error());
      }
      if (written) {
        halving.note_written();
        continue;
      }
      Error& error = written.error();
      error.category = Halving::category_of(error, part.size());
      if (halving.note_refused(error.category)) {
        for (const std::size_t row : part) rejections.push_back({row, error});
      }
      if (!halving.is_hopeless()) continue;
      for (const std::size_t row : halving.take_rest()) rejections.push_back({first + row, error});
      for (std::size_t row = end; row < rows; ++row) rejections.push_back({row, error});
      return;
    }
  }
}

}  // namespace bycatch::detail
