#pragma once

#include "json/value.hpp"

#include <bitset>
#include <string>

namespace bycatch::config {

/// Finds the `decimal_mark` or `format` under which all of a field's texts are numbers or times.
class Spellings {
 public:
  /// Each is the keys of a field, as YAML.
  struct Fits {
    std::string first;
    std::string rival;  ///< It fits too, and reads the texts in another way.
  };

  void add(const json::Value& value);
  Fits fits() const;
  /// Of cells that all look like numbers, such as `2.500`.
  bool point_may_group_thousands() const { return has_cell_ && !ruled_out_[0]; }
  static Fits both_marks();

 private:
  std::bitset<32> ruled_out_;
  bool has_comma_ = false;
  bool has_cell_ = false;
};

}  // namespace bycatch::config
