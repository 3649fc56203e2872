#pragma once

#include <bycatch/arena.hpp>
#include <bycatch/policies.hpp>
#include <bycatch/record.hpp>

#include <map>

namespace bycatch {

class FileSystem;
class Membership;

/// For each partition, the last checkpoint that was committed.
using Checkpoints = std::map<std::string, std::string>;

/// What a source or a sink may use while it is open. It outlives them.
struct Context {
  FileSystem* files = nullptr;
  /// Empty when the run keeps no state.
  std::string state_dir{};
  Limits limits{};
  /// Tells the operator something. Never pass a record's values.
  std::function<void(const std::string&)> notify = [](const std::string&) {};
  /// A crash or a setback stopped this run between two reads of the source, and it is now going on.
  bool is_restart = false;
  /// Empty if the store is in `state_dir`. A secret.
  std::string store_url{};
};

/// Consecutive records of one stream, and the checkpoint that follows them. The engine owns and reuses it.
class Chunk {
 public:
  /// Copies the bytes.
  void add(std::string_view bytes, std::int64_t position) { add_view(arena_.copy(bytes), position); }
  void add(std::string_view bytes, std::int64_t position, Envelope envelope);
  void add(std::string_view bytes, std::int64_t position, RecordExtras extras);
  /// A record that the source itself finds bad. It becomes a dead letter.
  void reject(std::string_view bytes, std::int64_t position, Error error);
  /// Records with no bytes, at positions from `first` up to `end`, until it is full. Returns the next position.
  std::int64_t add_positions(std::int64_t first, std::int64_t end);
  /// Without a copy, for bytes that are already in `arena()`.
  void add_view(std::string_view bytes, std::int64_t position);
  /// A record of another chunk, which must outlive this one.
  void borrow(const Record& record);

  /// Time to return from `read`. Chunks are kept short when steps are slow, so that all threads get work.
  bool full() const { return records_.size() >= wanted_records_ || bytes_ >= wanted_bytes_; }
  static constexpr std::size_t usual_bytes = std::size_t{256} << 10U;

  /// Where the records come from. If never called, the partition and the topic are both `source`.
  void set_stream(std::shared_ptr<const Stream> stream) { stream_ = std::move(stream); }
  /// Any bytes that let `Source::open` continue after this chunk.
  void set_checkpoint(std::string checkpoint) { checkpoint_ = std::move(checkpoint); }

  const std::vector<Record>& records() const { return records_; }
  const std::shared_ptr<const Stream>& stream() const;
  const std::optional<std::string>& checkpoint() const { return checkpoint_; }
  std::size_t bytes() const { return bytes_; }
  /// False proves that none of its records is empty, and so that none is a tombstone.
  bool may_have_empty_records() const { return has_empty_record_; }
  Arena& arena() { return arena_; }

  void reset(std::size_t wanted_records, std::size_t wanted_bytes = usual_bytes);
  std::size_t wanted_records() const { return wanted_records_; }
  void want(std::size_t records) { wanted_records_ = records; }

 private:
  std::vector<Record> records_;
  std::vector<std::unique_ptr<RecordExtras>> extras_;
  Arena arena_;
  std::size_t bytes_ = 0;
  bool has_empty_record_ = false;
  std::size_t wanted_records_ = 1024;
  std::size_t wanted_bytes_ = usual_bytes;
  std::shared_ptr<const Stream> stream_;
  std::optional<std::string> checkpoint_;
};

/// Where records come from. An exception from any method stops the run.
///
/// Thread safety: calls come from various threads, one at a time. Only `sync` may overlap with the others.
class Source {
 public:
  enum class Status : std::uint8_t {
    more,  ///< Call again.
    idle,  ///< Nothing more for now. Finished work is committed at once.
    end,   ///< Nothing more, ever.
  };
  struct Progress {
    std::uint64_t done = 0;
    std::uint64_t total = 0;  ///< In any unit; 0 if unknown.
  };

  virtual ~Source() = default;

  /// Prepares to continue after the checkpoints. Whatever followed them must be read again.
  virtual void open(const Context& context, const Checkpoints& checkpoints) = 0;
  /// Adds records until the chunk is full or none is at hand, whatever it then returns. It should not block for more
  /// than about 100 ms.
  virtual Status read(Chunk& chunk) = 0;

  /// Called before each commit, for a source that keeps its own copy of what it has handed out.
  virtual void sync() {}
  /// Every record up to these checkpoints has a durable outcome, and may be forgotten.
  virtual void acknowledge(const Checkpoints& /*checkpoints*/) {}
  /// The run is over: send the last acknowledgements, and give back what was fetched ahead.
  virtual void close() noexcept {}
  /// Whether a record can come again after its outcome was stored, as from a queue whose acknowledgement was lost. It
  /// must then have the same position and bytes, and makes no second dead letter.
  virtual bool redelivers() const { return false; }
  /// Whether it may never end. Such a source is not paused unless the user asks.
  virtual bool is_endless() const { return false; }
  /// Whether what it has not handed out is gone once the run ends, as with a pipe.
  virtual bool is_one_shot() const { return false; }
  virtual Membership* membership() { return nullptr; }
  virtual Progress progress() const { return {}; }
};

}  // namespace bycatch
