#include "config/pipeline_file.hpp"
#include "store/sql/letter_reading.hpp"
#include "store/state_folder.hpp"
#include "support/deals.hpp"
#include "support/faulty_files.hpp"

namespace bycatch::test {
namespace {

class PowerLoss : public DealsTest {
 protected:
  PowerLoss() { write("in.jsonl", deals(600)); }

  Report run_with(FileSystem& files) {
    const config::Loaded loaded =
        config::load({path("p.yaml"), {"threads=2"}}, config::Registry::built_in(), real_files_);
    StateFolder folder(real_files_, loaded.state_dir);
    folder.lock();
    const auto store = folder.open_to_write("deals", clock_);
    // With this little memory, each dead letter ends an epoch.
    Pipeline pipeline = loaded.pipeline;
    pipeline.limits.memory_bytes = 1024;
    return run_pipeline(pipeline, {.store = *store, .clock = clock_, .context = {&files, folder.path()}});
  }

  /// The output and the dead letters, once the run has finished by itself.
  std::string finish() {
    const Report report = run_with(real_files_);
    std::string result = report.error ? report.error->message : read("out.jsonl");
    sql::read_letters(*StateFolder(real_files_, path(".bycatch/deals")).connect(), {}, [&](const Letter& letter) {
      result += fmt::format("{} {} {}\n", letter.id, letter.failed.position, letter.failed.raw);
      return true;
    });
    real_files_.remove(path(".bycatch"));
    real_files_.remove(path("out.jsonl"));
    return result;
  }

  /// Dies at each call in turn, and again during recovery. Returns the first call after which the result is wrong.
  std::optional<int> first_wrong_result(bool syncs_lie) {
    const std::string undisturbed = finish();
    EXPECT_EQ(lines_of(undisturbed).size(), 600);
    for (int call = 0;; ++call) {
      FaultyFiles first(call, syncs_lie);
      const Report report = run_with(first);
      EXPECT_EQ(report.state, first.has_died() ? RunState::failed : RunState::finished);
      first.cut_power();
      FaultyFiles second(call % 19, syncs_lie);
      run_with(second);
      second.cut_power();
      if (finish() != undisturbed) return call;
      if (!first.has_died()) {
        EXPECT_GT(call, 30);
        return std::nullopt;
      }
    }
  }

  FileSystem real_files_;
  Clock clock_;
};

TEST_F(PowerLoss, AtAnyCallChangesNothing) { EXPECT_EQ(first_wrong_result(/*syncs_lie=*/false), std::nullopt); }
TEST_F(PowerLoss, IsNoticedWhenSyncsDoNothing) { EXPECT_NE(first_wrong_result(/*syncs_lie=*/true), std::nullopt); }

}  // namespace
}  // namespace bycatch::test
