#pragma once

#include <bycatch/typed_sink.hpp>

namespace bycatch {
namespace detail {

/// Calls `write` with lists of indexes below `rows`, until each row is written or rejected.
void write_in_halves(std::size_t rows, std::size_t max_batch,
                     const std::function<Result<>(std::span<const std::size_t>)>& write,
                     std::vector<Rejection>& rejections);

}  // namespace detail

/// A sink for a service that takes a batch whole or not at all. A refused batch is split in halves until the guilty
/// values are found, and each of the others is written once.
template <class T>
class BatchSinkOf : public SinkOf<T> {
 public:
  explicit BatchSinkOf(std::size_t max_batch = 500) : max_batch_(max_batch > 0 ? max_batch : 1) {}

  /// Writes all the values or, if it returns an error, none. An outage is waited for, and splits nothing.
  virtual Result<> write_batch(std::span<const T> values) = 0;

  void write_values(std::vector<T>& values, std::vector<Rejection>& rejections) final {
    detail::write_in_halves(
        values.size(), max_batch_, [&](std::span<const std::size_t> rows) { return write_rows(values, rows); },
        rejections);
  }

 private:
  Result<> write_rows(std::vector<T>& values, std::span<const std::size_t> rows) {
    if (rows.back() - rows.front() + 1 == rows.size()) return write_batch({&values[rows.front()], rows.size()});
    std::vector<T> gathered;
    for (const std::size_t row : rows) gathered.push_back(std::move(values[row]));
    Result<> written = write_batch(gathered);
    for (std::size_t index = 0; index < rows.size(); ++index) values[rows[index]] = std::move(gathered[index]);
    return written;
  }

  std::size_t max_batch_;
};

}  // namespace bycatch
