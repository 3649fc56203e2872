#pragma once

#include <bycatch/time.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace bycatch {

/// A place in a pipeline file, counted from 1. Line 0 is the command line.
struct Place {
  int line = 0;
  int column = 0;
  auto operator<=>(const Place&) const = default;
};

/// A part of a pipeline file, free of YAML's syntax.
struct Setting {
  enum class Kind : std::uint8_t { absent, null, scalar, list, map };

  Kind kind = Kind::absent;
  std::string text{};
  bool is_quoted = false;
  bool is_secret = false;  ///< It came from the environment, and no message may show it.
  bool is_broken = false;  ///< A problem with it is reported already.
  Place place{};
  std::string key{};  ///< In its map.
  Place key_place{};
  std::vector<Setting> children{};

  bool is_set() const { return kind != Kind::absent && kind != Kind::null && !is_broken; }
  bool holds_secret() const;
  /// An absent setting, if there is none.
  const Setting& operator[](std::string_view name) const;
  Setting* find(std::string_view name);
  /// The text in backquotes, or words in place of a secret.
  std::string shown() const;

  // Each is empty where the setting is absent or is not of that type.
  std::optional<bool> boolean() const;
  std::optional<std::int64_t> integer() const;
  std::optional<Duration> duration() const;   ///< `250ms`, `1.5s`, `5m`, `2h`, `7d`
  std::optional<std::uint64_t> size() const;  ///< `512`, `64KiB`, `16MB`
  std::optional<double> share() const;        ///< `2%` is 0.02
};

/// Of each element of a list, or of a single value.
std::vector<std::string> texts_of(const Setting& list);

}  // namespace bycatch
