#pragma once

#include "steps/rule.hpp"

namespace bycatch::http {

/// A URL or a header's value, with a rule's result in place of each `{{ EXPR }}`. No result can change its structure.
class TextTemplate {
 public:
  static TextTemplate of_url(const Setting& setting, Workshop& workshop);
  static TextTemplate of_header(const Setting& setting, Workshop& workshop);

  bool is_constant() const { return holes_.empty(); }
  /// The text, with this in place of each rule.
  std::string sample(std::string_view filler) const;
  Result<std::string> fill(steps::RuleRunner& rules, const Item& item, Arena& arena) const;

 private:
  struct Hole {
    steps::Rule rule;
    std::string text_after;
  };

  TextTemplate(const Setting& setting, const std::string& label, Workshop& workshop);
  /// `starts` says where in the URL each result begins.
  Result<> check_segments(std::string_view url, std::span<const std::size_t> starts) const;

  std::string start_;
  std::vector<Hole> holes_;
  bool is_url_ = false;
};

/// Whether the text can stand in a header without ending it.
bool fits_header(std::string_view text);

}  // namespace bycatch::http
