#pragma once

#include "connectors/file/connector.hpp"
#include "formats/record_reader.hpp"

namespace bycatch::file {

/// Whether a partition is a spool's.
bool is_spool(const std::string& partition);

/// Reads standard input or a pipe. These cannot be read twice, so all that is taken from them goes first to a spool in
/// the state folder. Each run has its own spool, and begins with what earlier runs left in theirs.
class StreamSource final : public Source {
 public:
  StreamSource(Path path, const formats::Format& format)
      : path_(std::move(path)), format_(format.for_file(path_.given)) {}

  void open(const Context& context, const Checkpoints& checkpoints) override;
  Status read(Chunk& chunk) override;
  void sync() override;
  void acknowledge(const Checkpoints& checkpoints) override;
  bool is_endless() const override { return true; }
  bool is_one_shot() const override { return true; }

 private:
  struct Spool {
    std::string path;
    std::shared_ptr<File> file;
    Stream stream;
    std::unique_ptr<formats::RecordReader> reader;
  };

  Spool& add_spool(std::int64_t number);
  void resume_spool(std::int64_t number, const Checkpoints& checkpoints);
  /// Reads the pipe, and adds what it takes to `new_spool_`.
  formats::ByteInput open_pipe() const;
  std::string name() const { return path_.given == "-" ? "standard input" : path_.resolved; }
  /// Exists if the pipe's bytes are not the spool's.
  std::string packed_flag() const { return context_->state_dir + "/spool/packed"; }

  Path path_;
  formats::Format format_;
  const Context* context_ = nullptr;
  std::vector<Spool> spools_;  ///< The last is this run's.
  std::size_t current_ = 0;
  std::shared_ptr<File> new_spool_;
};

}  // namespace bycatch::file
