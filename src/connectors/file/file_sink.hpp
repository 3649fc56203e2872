#pragma once

#include "connectors/file/connector.hpp"
#include "connectors/file/encoder.hpp"
#include "core/audit.hpp"
#include "io/file_system.hpp"

namespace bycatch::file {

/// What the store remembers of an output file.
struct OutputState {
  /// Set before the first write and cleared by a clean stop. Only a dirty file may hold uncommitted lines.
  bool dirty = false;
  std::uint64_t inode = 0;
  std::uint64_t start = 0;   ///< Its length when this pipeline began to write it.
  std::uint64_t length = 0;  ///< Committed.
  std::string tail_hash;
  Path path;
  std::vector<std::string> columns;
  /// The states of files that this sink wrote before, newest last, so that it never takes one for a stranger's.
  std::vector<std::string> earlier;

  static std::optional<OutputState> parse(const std::string& text);
  std::string to_string() const;
  /// Whether the file still begins with what was committed.
  bool matches(File& file) const;
};

/// Tells the state of a `RollingSink` from an `OutputState`.
inline bool is_rolling_state(std::string_view state) { return state.starts_with("roll "); }
/// Such a state until a clean stop, before which committed lines may be in hidden parts.
inline constexpr std::string_view unfinished_roll_prefix = "roll open ";

[[noreturn]] void refuse_existing(const std::string& path);
[[noreturn]] void refuse_switch_after_crash();

/// Writes a line for each record, exactly once: after a crash, the file is cut back to its committed length.
class FileSink final : public Sink, public AuditableSink {
 public:
  FileSink(Path path, FileMode mode, std::optional<formats::CsvStyle> csv)
      : path_(std::move(path)), mode_(mode), encoder_(std::move(csv)) {}

  std::string open(const Context& context, const std::optional<std::string>& state) override;
  std::unique_ptr<Rows> make_rows() const override { return encoder_.make_rows(); }
  void write(Rows& rows, std::vector<Rejection>& rejections) override;
  std::string seal(bool last) override;
  void sync() override;
  void close() noexcept override;
  std::optional<Removal> plan_removal(const Context& context, const std::string& state) override;
  std::int64_t audit(const Context& context, const std::string& state, Findings& findings) override;

 private:
  std::string absolute_path() const;
  /// Where the file of a saved state is now: here, unless the pipeline has been pointed at another.
  std::string path_of(const OutputState& saved) const;
  std::unique_ptr<File> open_locked(const std::string& path) const;
  void cut_back(const OutputState& saved, const std::string& path) const;
  /// Takes the state of the present path, if there is one, out of all that are saved.
  std::optional<OutputState> sort_out(OutputState saved);
  void check_no_other_writer() const;
  void adopt(bool had_committed_lines);
  std::int64_t audit_file(const OutputState& saved, bool is_latest, Findings& findings) const;

  Path path_;
  FileMode mode_;
  Encoder encoder_;
  const Context* context_ = nullptr;
  std::unique_ptr<File> file_;
  OutputState state_;
  std::uint64_t bytes_since_writeback_ = 0;
};

/// Writes lines to standard output or a pipe. What is written cannot be taken back, so a crash may repeat some.
class StreamSink final : public Sink {
 public:
  StreamSink(Path path, std::optional<formats::CsvStyle> csv) : path_(std::move(path)), encoder_(std::move(csv)) {}

  std::string open(const Context& context, const std::optional<std::string>& state) override;
  std::unique_ptr<Rows> make_rows() const override { return encoder_.make_rows(); }
  void write(Rows& rows, std::vector<Rejection>& rejections) override;
  std::string seal(bool /*last*/) override { return state_; }
  void sync() override;
  void close() noexcept override { file_.reset(); }
  bool writes_standard_output() const override { return path_.resolved == "-" || path_.resolved == "/dev/stdout"; }

 private:
  Path path_;
  std::unique_ptr<File> file_;
  std::string state_;
  Encoder encoder_;
  bool has_begun_ = false;
};

}  // namespace bycatch::file
