#include "support/deals.hpp"
#include "support/sanitizers.hpp"

#include <bycatch/bycatch.hpp>

#include <thread>

namespace bycatch::test {
namespace {

using SlowSink = DealsTest;

/// Always has more at hand, and notes how far it gets ahead of the sink.
struct EagerSource final : Source {
  void open(const Context& /*context*/, const Checkpoints& /*checkpoints*/) override {}
  Status read(Chunk& chunk) override {
    while (given < 4000 && !chunk.full()) chunk.add(record, given++);
    most_bytes_ahead = std::max(most_bytes_ahead, (given - written) * std::ssize(record));
    return given < 4000 ? Status::more : Status::end;
  }

  const std::string record = std::string(16 << 10, 'x');
  std::int64_t given = 0;
  std::atomic<std::int64_t> written = 0;
  std::int64_t most_bytes_ahead = 0;
};

struct DawdlingSink final : SinkOf<std::string> {
  explicit DawdlingSink(EagerSource& source) : source(source) {}
  void write_values(std::vector<std::string>& values, std::vector<Rejection>& /*rejections*/) override {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    source.written += std::ssize(values);
  }

  EagerSource& source;
};

TEST_F(SlowSink, KeepsTheSourceWithinASixteenthOfTheMemoryLimit) {
  const auto source = std::make_shared<EagerSource>();
  // With this many threads, their count of chunks alone would allow eight times as much.
  const RunOptions options{
      .name = "job", .state_dir = path("state"), .threads = 8, .limits = {.memory_bytes = 16 << 20}};
  EXPECT_EQ(from(source).to(std::make_shared<DawdlingSink>(*source)).run(options).ledger.written, 4000);
  EXPECT_LE(source->most_bytes_ahead, (1 << 20) + Chunk::usual_bytes);
}

TEST_F(SlowSink, LetsMoreInputThroughThanTheProcessHasMemory) {
  const Exit exit = run(std::string(is_sanitized ? "limit=unlimited" : "limit=80000") + R"(
    yes "{\"id\":\"$(printf %01000d 0)\"}" | head -n 120000 > in.jsonl
    ulimit -d $limit; bycatch run p.yaml --set threads=2 --set sink.file.path=- | { sleep 1; wc -l; })");
  EXPECT_EQ(exit.out, "120000\n") << exit.err;
  if (is_sanitized && !HasFailure()) GTEST_SKIP() << "all but the limit on memory, which a sanitizer alone exceeds";
}

}  // namespace
}  // namespace bycatch::test
