#pragma once

#include "formats/splitter.hpp"

namespace bycatch::formats {

/// A record for each element of an array, and for each value outside one, however they are spread over lines.
class JsonSplitter final : public Splitter {
 public:
  static constexpr std::string_view name = "json";

  JsonSplitter() = default;
  /// Goes on from a `state`.
  explicit JsonSplitter(std::string_view state);

  Cut next(std::string_view text, Rest rest) override;
  bool next_piece(std::string_view piece, bool is_first, Cut& cut) override;
  std::optional<std::string> unfinished() const override;
  std::string state() const override;
  std::string context() const override { return std::string(name); }

 private:
  struct Scan {
    std::int64_t depth = 0;
    std::int64_t indent = -1;  ///< The spaces since the last line end, or -1 once anything else has come.
    char first = 0;
    char last = 0;  ///< Outside strings, and no white space.
    bool is_in_string = false;
    bool is_escaped = false;
  };

  bool is_in_array_ = false;
  std::int64_t indent_ = -1;  ///< That of the record, if it begins its line.
  Scan scan_;
};

}  // namespace bycatch::formats
