#pragma once

#include "connectors/file/connector.hpp"
#include "connectors/file/roller.hpp"
#include "core/audit.hpp"
#include "io/file_system.hpp"

namespace bycatch::file {

/// Writes `out.jsonl` as `out-000001.jsonl` and so on. Each is a hidden part until all in it is committed, and then
/// gets its name.
class RollingSink final : public Sink, public AuditableSink {
 public:
  RollingSink(Path path, FileMode mode, std::optional<formats::CsvStyle> csv, Roll roll);

  std::string open(const Context& context, const std::optional<std::string>& state) override;
  std::unique_ptr<Rows> make_rows() const override { return encoder_.make_rows(); }
  void write(Rows& rows, std::vector<Rejection>& rejections) override;
  std::string seal(bool last) override;
  void sync() override;
  void close() noexcept override;
  void committed() override;
  std::optional<Removal> plan_removal(const Context& context, const std::string& state) override;
  std::int64_t audit(const Context& context, const std::string& state, Findings& findings) override;

 private:
  struct State {
    std::int64_t first = 1;    ///< The first file that this pipeline wrote.
    std::int64_t number = 1;   ///< The open part. Those before it are finished.
    std::uint64_t length = 0;  ///< Of the open part.
    std::vector<std::string> columns{};
  };

  std::optional<State> parse(const std::string& text) const;
  std::string path_of(std::int64_t number, bool is_part) const;
  std::optional<std::int64_t> number_of(std::string_view name, bool is_part) const;
  std::vector<std::int64_t> numbers_on_disk(bool of_parts) const;
  /// Null if it has neither its part's name nor its own.
  std::unique_ptr<File> open_to_read(std::int64_t number) const;
  void recover_parts();
  void adopt_files();
  Roller::Output open_part();
  void finish_part();
  void publish_before(std::int64_t number);

  Path path_;
  FileMode mode_;
  Encoder encoder_;
  std::string directory_;
  std::string prefix_;
  std::string extension_;
  const Context* context_ = nullptr;
  std::unique_ptr<File> lock_;

  std::mutex mutex_;  ///< Guards what follows from the timer.
  State state_;
  std::unique_ptr<File> part_;
  std::int64_t unpublished_ = 1;  ///< The first file that has no name yet.
  std::int64_t sealed_number_ = 1;
  Roller roller_;
};

}  // namespace bycatch::file
