#pragma once

#include "formats/format.hpp"

#include <memory>
#include <string_view>

namespace bycatch::formats {

inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

/// What follows the text that a splitter is shown.
enum class Rest : std::uint8_t {
  more,
  later,     ///< Nothing for now.
  too_much,  ///< More, but the text is already longer than a record may be.
  nothing,
};

/// The front of a text, cut off.
struct Cut {
  std::size_t bytes = 0;      ///< 0 if more must be seen first.
  std::string_view record{};  ///< Within those bytes. Empty if they hold none.
  std::int64_t line_ends = 0;
};

/// Finds where records end, and no more: this part of reading is not shared between threads.
class Splitter {
 public:
  virtual ~Splitter() = default;

  /// `text` is not empty.
  virtual Cut next(std::string_view text, Rest rest) = 0;
  /// For a record that is too long to hold, which is shown piece by piece: `record` is the part of the piece that
  /// belongs to it. Returns whether it ends there.
  virtual bool next_piece(std::string_view piece, bool is_first, Cut& cut) = 0;
  /// What the input lacks, if it ends here, as a sentence without its subject.
  virtual std::optional<std::string> unfinished() const { return std::nullopt; }

  /// Not empty. With it, `resume_splitter` continues after the last cut.
  virtual std::string state() const = 0;
  /// For `Stream::context`.
  virtual std::string context() const { return {}; }
};

/// A record for each line that is not blank. Byte order marks and the `\r` of `\r\n` are no part of a record.
class LineSplitter : public Splitter {
 public:
  explicit LineSplitter(char line_end = '\n') : line_end_(line_end) {}

  Cut next(std::string_view text, Rest rest) override;
  bool next_piece(std::string_view piece, bool is_first, Cut& cut) override;
  std::string state() const override { return "lines"; }

 private:
  char line_end_;
};

/// A splitter, and what comes before its first record.
struct Beginning {
  std::unique_ptr<Splitter> splitter{};  ///< None if more must be seen first.
  Cut preamble{};
};

/// Chooses by the first bytes of an input. What plainly does not fit the format is a fatal error that names `name`.
Beginning begin_splitter(std::string_view text, Rest rest, const Format& format, const std::string& name);
std::unique_ptr<Splitter> resume_splitter(const std::string& state);

}  // namespace bycatch::formats
