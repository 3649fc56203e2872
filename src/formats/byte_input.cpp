#include "formats/byte_input.hpp"

#include "core/text.hpp"
#include "formats/splitter.hpp"

#include <bycatch/error.hpp>

#include <fmt/format.h>
#include <iconv.h>
#include <isa-l/igzip_lib.h>
#include <zstd.h>

#include <algorithm>
#include <memory>
#include <span>
#include <utility>

namespace bycatch::formats {
namespace {

constexpr std::string_view gzip_magic = "\x1F\x8B";
constexpr std::string_view zstd_magic = "\x28\xB5\x2F\xFD";
/// A skippable frame, with which pzstd begins.
constexpr std::string_view zstd_skip_magic = "\x50\x2A\x4D\x18";

/// Turns bytes into other bytes, piece by piece.
class Codec {
 public:
  virtual ~Codec() = default;
  /// Takes from the front of `from`, and gives the count of bytes that it put in `to`.
  virtual Result<std::size_t> convert(std::span<char>& from, std::span<char> to) = 0;
  /// Whether the input may end here.
  virtual bool is_complete() const = 0;
  /// No more input will come, so it must hold nothing back.
  virtual void note_end() {}
};

class Gzip final : public Codec {
 public:
  Gzip() { isal_inflate_init(&state_); }

  Result<std::size_t> convert(std::span<char>& from, std::span<char> to) override {
    if (is_complete()) {
      // Tapes and some archivers pad with zeros.
      while (!from.empty() && from.front() == 0) from = from.subspan(1);
      if (from.empty()) return 0;
      if (from.front() != gzip_magic.front()) return poison("is damaged: other data follows its gzip data");
      isal_inflate_reset(&state_);
    }
    state_.crc_flag = ISAL_GZIP;
    state_.next_in = reinterpret_cast<std::uint8_t*>(from.data());
    state_.avail_in = from.size();
    state_.next_out = reinterpret_cast<std::uint8_t*>(to.data());
    state_.avail_out = to.size();
    if (const int code = isal_inflate(&state_); code < 0) {
      return poison(code == ISAL_INCORRECT_CHECKSUM ? "is damaged: its gzip checksum is wrong"
                                                    : "is damaged: its gzip data cannot be decompressed");
    }
    from = from.last(state_.avail_in);
    return to.size() - state_.avail_out;
  }
  bool is_complete() const override { return state_.block_state == ISAL_BLOCK_FINISH; }

 private:
  inflate_state state_{};
};

class Zstd final : public Codec {
 public:
  Result<std::size_t> convert(std::span<char>& from, std::span<char> to) override {
    if (from.empty() && is_complete()) return 0;
    ZSTD_inBuffer in{from.data(), from.size(), 0};
    ZSTD_outBuffer out{to.data(), to.size(), 0};
    wanted_ = ZSTD_decompressStream(context_.get(), &out, &in);
    if (ZSTD_isError(wanted_) != 0) return poison(fmt::format("is damaged: zstd says: {}", ZSTD_getErrorName(wanted_)));
    from = from.subspan(in.pos);
    return out.pos;
  }
  bool is_complete() const override { return wanted_ == 0; }

 private:
  std::shared_ptr<ZSTD_DCtx> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  std::size_t wanted_ = 0;
};

std::shared_ptr<void> open_iconv(const std::string& encoding) {
  iconv_t handle = iconv_open("UTF-8", encoding.c_str());
  return reinterpret_cast<std::intptr_t>(handle) == -1 ? nullptr : std::shared_ptr<void>(handle, iconv_close);
}

class Iconv final : public Codec {
 public:
  explicit Iconv(std::string encoding) : encoding_(std::move(encoding)), handle_(open_iconv(encoding_)) {
    if (!handle_) fatal(usage_error, "unknown encoding " + encoding_);
    is_decided_ = converted("a") != "a";
    is_western_ = converted("\xC3") == "Ã";
  }

  Result<std::size_t> convert(std::span<char>& from, std::span<char> to) override {
    if (from.empty()) return is_at_end_ ? flush(to) : 0;
    const std::string_view text(from.data(), from.size());
    if (!is_decided_ && !is_ascii(text.front()) && !decide(text)) return 0;
    if (is_utf8_) {
      const std::size_t count = text.copy(to.data(), to.size());
      from = from.subspan(count);
      return count;
    }
    std::span<char> part = is_decided_ ? from : from.first(std::ranges::find_if_not(text, is_ascii) - text.begin());
    const std::size_t offered = part.size();
    Result<std::size_t> made = convert_all(part, to);
    from = from.subspan(offered - part.size());
    return made;
  }
  bool is_complete() const override { return true; }
  void note_end() override { is_at_end_ = true; }

 private:
  static bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }

  /// Among the files of one source, some may be saved as UTF-8, and would convert without an error into nonsense. The
  /// first line with a byte outside ASCII tells: by a byte order mark, or by what Western text never holds, such as
  /// `Ã©` or `â€™`. Returns false while it needs to see more.
  bool decide(std::string_view text) {
    constexpr std::size_t enough = 4096;
    std::size_t end = std::min(text.find_first_of("\r\n"), enough);
    if (end >= text.size() && !is_at_end_) return false;
    while (end > enough - 4 && end < text.size() && is_utf8_continuation(text[end])) --end;
    const std::string_view line = text.substr(0, end);
    // Alone, other pairs can be real: `ß“`, or `É” `.
    const auto lead = static_cast<unsigned char>(line[0]);
    const bool is_telling = lead <= 0xC5 || lead >= 0xE0 || std::ranges::count_if(line, is_utf8_continuation) > 1;
    is_utf8_ = (taken_ == 0 && line.starts_with(byte_order_mark)) || (is_western_ && is_telling && is_utf8(line));
    return is_decided_ = true;
  }

  /// Some encodings hold a letter back, in case an accent follows.
  std::size_t flush(std::span<char> to) {
    char* out = to.data();
    std::size_t out_left = to.size();
    iconv(handle_.get(), nullptr, nullptr, &out, &out_left);
    return to.size() - out_left;
  }

  std::string converted(std::string bytes) const {
    std::string out(16, '\0');
    char* in = bytes.data();
    char* end = out.data();
    std::size_t in_left = bytes.size();
    std::size_t out_left = out.size();
    iconv(open_iconv(encoding_).get(), &in, &in_left, &end, &out_left);
    return {out.data(), end};
  }

  Result<std::size_t> convert_all(std::span<char>& from, std::span<char> to) {
    char* in = from.data();
    char* out = to.data();
    std::size_t in_left = from.size();
    std::size_t out_left = to.size();
    const bool is_illegal = iconv(handle_.get(), &in, &in_left, &out, &out_left) == SIZE_MAX && errno == EILSEQ;
    if (is_illegal && in_left == from.size()) {
      return poison(fmt::format("is not in {} at byte {}; check `encoding`", encoding_, taken_ + 1));
    }
    taken_ += from.size() - in_left;
    from = from.last(in_left);
    return to.size() - out_left;
  }

  std::string encoding_;
  std::shared_ptr<void> handle_;
  std::uint64_t taken_ = 0;
  bool is_western_ = false;
  bool is_decided_ = false;
  bool is_utf8_ = false;
  bool is_at_end_ = false;
};

/// Feeds a codec from an input.
class Converted {
 public:
  Converted(ByteInput input, std::shared_ptr<Codec> codec, std::string name, std::string beginning = {})
      : input_(std::move(input)), codec_(std::move(codec)), name_(std::move(name)), held_(std::move(beginning)) {}

  std::optional<std::size_t> operator()(char* into, std::size_t bytes) {
    for (;;) {
      std::span<char> from = std::span(held_).subspan(start_);
      const Result<std::size_t> made = codec_->convert(from, {into, bytes});
      if (!made) fatal("damaged_input", name_ + " " + made.error().message);
      const bool took = start_ + from.size() < held_.size();
      start_ = held_.size() - from.size();
      if (*made > 0) return *made;
      if (took) continue;

      constexpr std::size_t piece_bytes = 128UZ << 10;
      held_.erase(0, std::exchange(start_, 0));
      const std::size_t kept = held_.size();
      held_.resize(kept + piece_bytes);
      const std::optional<std::size_t> count = input_(held_.data() + kept, piece_bytes);
      held_.resize(kept + count.value_or(0));
      if (count == 0 && !std::exchange(has_ended_, true)) {
        codec_->note_end();
        continue;
      }
      if (count == 0 && (kept > 0 || !codec_->is_complete())) {
        fatal("damaged_input", name_ + " is cut short: it ends in the middle of its compressed or encoded data");
      }
      if (count.value_or(0) == 0) return count;
    }
  }

 private:
  ByteInput input_;
  std::shared_ptr<Codec> codec_;
  std::string name_;
  std::string held_;
  std::size_t start_ = 0;
  bool has_ended_ = false;
};

/// Looks at the first bytes, and decompresses if they call for it.
class Decompressed {
 public:
  Decompressed(ByteInput input, std::string name) : input_(std::move(input)), name_(std::move(name)) {}

  std::optional<std::size_t> operator()(char* into, std::size_t bytes) {
    while (!is_decided_) {
      const std::size_t held = beginning_.copy(into, bytes);
      const std::optional<std::size_t> count = input_(into + held, bytes - held);
      if (!count) return count;
      const std::string_view seen(into, held + *count);
      const auto begins = [&](std::string_view magic) { return seen.size() < magic.size() && magic.starts_with(seen); };
      if (*count > 0 && (begins(gzip_magic) || begins(zstd_magic) || begins(zstd_skip_magic))) {
        beginning_ = seen;
        continue;
      }
      is_decided_ = true;
      if (!is_compressed(seen)) return seen.size();
      std::shared_ptr<Codec> codec;
      seen.starts_with(gzip_magic) ? codec = std::make_shared<Gzip>() : codec = std::make_shared<Zstd>();
      input_ = Converted(std::move(input_), std::move(codec), name_, std::string(seen));
    }
    return input_(into, bytes);
  }

 private:
  ByteInput input_;
  std::string name_;
  std::string beginning_;
  bool is_decided_ = false;
};

}  // namespace

ByteInput unpack(ByteInput stored, const std::string& encoding, const std::string& name) {
  ByteInput plain = Decompressed(std::move(stored), name);
  if (encoding.empty()) return plain;
  return Converted(std::move(plain), std::make_shared<Iconv>(encoding), name);
}

bool is_compressed(std::string_view beginning) {
  return beginning.starts_with(gzip_magic) || beginning.starts_with(zstd_magic) ||
         beginning.starts_with(zstd_skip_magic);
}

bool is_encoding(const std::string& name) { return open_iconv(name) != nullptr; }

}  // namespace bycatch::formats
