#pragma once

#include "connectors/http/message.hpp"
#include "core/halving.hpp"

#include <bycatch/step.hpp>

namespace bycatch::http {

/// A reply's body, or why there is none to use.
using Answer = Result<std::string>;

/// Some records, and the requests that it takes to settle them: one, unless a batch is refused. It owns all that it
/// sends, so it can go on after its records have been deferred. Not thread-safe.
class Call {
 public:
  struct Row {
    Item* item = nullptr;  ///< Valid only while a worker waits for the call.
    std::string key{};
    bool is_first_attempt = true;
    std::string json{};              ///< In a batch.
    std::optional<Answer> answer{};  ///< Empty at the end for a row that is to be sent again later.
  };

  /// With `adds_key`, each request gets an `Idempotency-Key`.
  static std::shared_ptr<Call> single(Request request, Row row, bool adds_key);
  /// The body is an array of the rows.
  static std::shared_ptr<Call> batch(Request request, std::vector<Row> rows, bool adds_key);

  /// What to send next.
  const Request& request() const { return request_; }
  /// Whether that is the first attempt of one record, which is what the breaker counts.
  bool tests_one_new_record() const;
  /// Takes the answer to `request`, with the error's effective category. Returns whether another request follows.
  bool take(Answer answer, bool may_have_landed);

  std::vector<Row> rows;

 private:
  void prepare_part();
  void set_key(const std::string& key);

  Request request_;
  std::optional<Halving> halving_;
  bool adds_key_ = false;
  bool is_repeat_ = false;
};

}  // namespace bycatch::http
