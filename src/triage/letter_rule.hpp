#pragma once

#include "cel/program.hpp"
#include "store/letter.hpp"
#include "triage/record_codec.hpp"

namespace bycatch::triage {

/// Evaluates CEL on dead letters. It sees their columns, `now`, and `record`: the edit if there is one, and null if
/// that does not parse. Not thread-safe.
class LetterRules {
 public:
  LetterRules(std::string pipeline_name, Time now) : pipeline_name_(std::move(pipeline_name)), now_(now) {}

  /// A mistake is thrown as a usage error that names `option`. All rules are compiled before the first `bind`.
  cel::Program compile(const std::string& expression, std::string_view option);

  /// Results last until the next call.
  void bind(const Letter& letter);
  const std::optional<json::Value>& record();
  Result<bool> test(const cel::Program& rule);
  /// Nothing for an empty optional.
  Result<std::optional<json::Value>> evaluate(const cel::Program& rule);
  RecordCodec& codec() { return codec_; }

 private:
  std::string pipeline_name_;
  Time now_;
  bool uses_record_ = false;
  bool uses_columns_ = false;
  RecordCodec codec_;
  cel::Evaluator evaluator_{codec_.parser()};
  const Letter* letter_ = nullptr;
  bool is_decoded_ = false;
  std::optional<json::Value> record_;
  std::vector<cel::Value> values_;
};

}  // namespace bycatch::triage
