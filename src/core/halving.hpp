#pragma once

#include <bycatch/error.hpp>

#include <deque>
#include <vector>

namespace bycatch {

/// Finds the rows for which an all-or-nothing batch is refused, by saying which part to send next. A row is blamed only
/// for what it met alone. One guilty row among n costs at most 2 log n + 1 calls, and a service that is down 23.
class Halving {
 public:
  using Part = std::vector<std::size_t>;

  explicit Halving(std::size_t rows);

  /// A service that answers several rows by asking for a rest gets one, in place of more calls.
  static Category category_of(const Error& error, std::size_t rows) {
    const bool asks_for_rest = error.category == Category::retryable && error.retry_after > Duration() && rows > 1;
    return asks_for_rest ? Category::outage : error.category;
  }

  bool is_done() const { return parts_.empty(); }
  /// The rows to send now, in order.
  const Part& part() const { return parts_.front(); }

  void note_written();
  /// Returns whether the error is the verdict of the part's rows. If not, they will be sent again in smaller parts.
  bool note_refused(Category category);
  /// Whether the service itself is failing, so that the rest is better left for later.
  bool is_hopeless() const;
  /// Ends the search, and returns the rows that have no verdict.
  Part take_rest();

 private:
  void single_out_a_row();

  std::deque<Part> parts_;
  int failures_in_a_row_ = 0;
  bool has_met_outage_ = false;
};

}  // namespace bycatch
