#include "connectors/http/call.hpp"

#include "core/hash.hpp"

#include <fmt/format.h>

namespace bycatch::http {

std::shared_ptr<Call> Call::single(Request request, Row row, bool adds_key) {
  auto call = std::make_shared<Call>();
  call->request_ = std::move(request);
  call->adds_key_ = adds_key;
  if (adds_key) call->request_.headers.emplace_back();
  call->set_key(call->rows.emplace_back(std::move(row)).key);
  return call;
}

std::shared_ptr<Call> Call::batch(Request request, std::vector<Row> rows, bool adds_key) {
  auto call = std::make_shared<Call>();
  call->request_ = std::move(request);
  call->adds_key_ = adds_key;
  if (adds_key) call->request_.headers.emplace_back();
  call->rows = std::move(rows);
  call->halving_.emplace(call->rows.size());
  call->prepare_part();
  return call;
}

bool Call::tests_one_new_record() const {
  if (!halving_) return rows.front().is_first_attempt;
  return halving_->part().size() == 1 && rows[halving_->part().front()].is_first_attempt && !is_repeat_;
}

bool Call::take(Answer answer, bool may_have_landed) {
  if (!halving_) {
    rows.front().answer = std::move(answer);
    return false;
  }
  const Halving::Part part = halving_->part();
  if (!answer) answer.error().category = Halving::category_of(answer.error(), part.size());
  // Its halves would have other keys, so a batch that may have been written gets a second chance to say so.
  const bool is_in_doubt = !answer && may_have_landed && answer.error().category == Category::retryable;
  is_repeat_ = is_in_doubt && part.size() > 1 && !is_repeat_;
  if (is_repeat_) return true;

  if (answer) halving_->note_written();
  if (answer || halving_->note_refused(answer.error().category)) {
    for (const std::size_t row : part) rows[row].answer = answer;
  }
  if (halving_->is_done() || halving_->is_hopeless()) return false;
  prepare_part();
  return true;
}

void Call::prepare_part() {
  std::string& body = request_.body.emplace();
  std::string keys;
  for (const std::size_t row : halving_->part()) {
    body += body.empty() ? '[' : ',';
    body += rows[row].json;
    keys += rows[row].key;
  }
  body += ']';
  set_key(halving_->part().size() == 1 ? keys : fmt::format("{:016x}{:016x}", hash_of(keys, 1), hash_of(keys, 2)));
}

void Call::set_key(const std::string& key) {
  if (adds_key_) request_.headers.back() = fmt::format("Idempotency-Key: \"{}\"", key);
}

}  // namespace bycatch::http
