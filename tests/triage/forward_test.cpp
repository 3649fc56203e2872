#include "config/pipeline_file.hpp"
#include "host/host.hpp"
#include "json/value_type.hpp"
#include "triage/forward/forwarder.hpp"
#include "triage/letters.hpp"

namespace bycatch::test {
namespace {

using testing::UnorderedElementsAre;

class Forward : public TriageTest {
 protected:
  void run_forwarding_to(const std::shared_ptr<Sink>& sink) const {
    FileSystem files;
    config::Loaded loaded = config::load({path("p.yaml")}, config::Registry::built_in(), files);
    const Retry quick{.base = Duration(1000), .max = Duration(1000)};
    loaded.pipeline.companions = {
        triage::keeper_of({.forwards = {{.name = "own", .max_bytes = 1 << 20, .retry = quick, .sink = sink}}})};
    StateFolder folder(files, loaded.state());
    folder.lock();
    host::run(loaded.pipeline, {.folder = folder, .files = files, .notify = [](const std::string&) {}});
  }
};

TEST_F(Forward, SendsEachCategoryAndResolutionsOnce) {
  configure("", R"(dead_letters:
  forward:
    - {category: validation, resolutions: true, file: invalid.jsonl}
    - {category: poison, file: poison.csv})");
  run_on(renamed_deals(2) + "nonsense\n\xFF\n");
  EXPECT_EQ(read("invalid.jsonl"), dlq("export", "--category validation").out);
  dlq("discard", "--id 2 --id 3");
  EXPECT_EQ(member(dlq("purge", "--id 2 --json").out, "purged"), "0");
  run("bycatch run p.yaml; bycatch run p.yaml");
  EXPECT_THAT(column(read("invalid.jsonl"), "resolution"), ElementsAre("null", "null", "discarded"));
  EXPECT_THAT(lines_of(read("poison.csv")),
              ElementsAre(HasSubstr("raw_base64"), HasSubstr("nonsense"), HasSubstr("/w==")));
  EXPECT_EQ(member(dlq("purge", "--all --json").out, "purged"), "2");
}

TEST_F(Forward, ATargetThatIsDownStopsNothingAndGetsItsCopiesLater) {
  configure("", "dead_letters: {forward: [{file: far/copies.jsonl}]}");
  write("far", "a file where a folder should be");
  const Exit down = run_on(deals(100));
  EXPECT_EQ(down.code, 0);
  EXPECT_EQ(counts(down), "100 96 4");
  EXPECT_THAT(down.err, HasSubstr("follow in the next run"));
  run("rm far; bycatch run p.yaml");
  EXPECT_EQ(read("far/copies.jsonl"), dlq("export").out);
}

TEST_F(Forward, AFileGetsEachCopyOnceAcrossKills) {
  configure("", "dead_letters: {forward: [{file: copies.jsonl}]}", "path: in.jsonl, follow: true");
  for (int round = 0; round < 3; ++round) {
    append("in.jsonl", renamed_deals(10'000, round * 10'000));
    const std::size_t before = read("copies.jsonl").size();
    const Background killed(*this, "bycatch run p.yaml");
    ASSERT_TRUE(eventually([&] { return read("copies.jsonl").size() > before; }));
  }
  run("bycatch run p.yaml --set source.file.follow=false");
  EXPECT_EQ(run("bycatch dlq export p.yaml | cmp - copies.jsonl && wc -l < copies.jsonl").out, "30000\n");
}

TEST_F(Forward, ACopyThatIsTooBigIsCutAndPointsAtTheStore) {
  configure("", "dead_letters: {forward: [{max_size: 2KiB, file: copies.jsonl}]}");
  std::string record;
  for (int count = 0; count < 50'000; ++count) record += "é\"";
  run_on(record + "\n");
  const std::string copy = read("copies.jsonl");
  EXPECT_LE(copy.size(), 2048);
  EXPECT_EQ(members(copy, {"id", "truncated"}), "1 true");
  EXPECT_THAT(member(copy, "store"),
              testing::EndsWith(store_url.empty() ? ".bycatch/deals/state.db" : "postgres:bycatch_deals"));
  EXPECT_THAT(record, testing::StartsWith(member(copy, "raw_message")));
  EXPECT_EQ(letter(1, "raw_message"), record);
}

TEST_F(Forward, ItsFilesCanBeRemovedForAReset) {
  configure("", "dead_letters: {forward: [{file: copies.jsonl}]}");
  run_on(renamed_deals(1));
  FileSystem files;
  const config::Loaded loaded = config::load({path("p.yaml")}, config::Registry::built_in(), files);
  const Context context{&files, loaded.state_dir};
  ASSERT_NE(read("copies.jsonl"), "");
  triage::plan_forward_removals(loaded.letters.forwards, context, loaded.state()).at(0).carry_out();
  EXPECT_EQ(read("copies.jsonl"), "");
}

/// A sink that sends each value, as one that waits on the network does.
class Service final : public Sink {
 public:
  using Answer = std::function<Result<>(const std::string& copy)>;
  explicit Service(Answer answer) : answer_(std::move(answer)) {}

  Step sender() const override {
    return {.make_worker = [this] { return std::make_unique<Sender>(answer_); }};
  }
  std::unique_ptr<Rows> make_rows() const override { return std::make_unique<NoRows>(); }
  void write(Rows& /*rows*/, std::vector<Rejection>& /*rejections*/) override {
    ADD_FAILURE() << "a sender has no rows";
  }

 private:
  struct NoRows final : Rows {
    Result<> add(void* /*value*/, const ValueType& /*type*/, bool /*may_move*/) override { return invalid("no rows"); }
    void clear() override {}
  };
  struct Sender final : StepWorker {
    explicit Sender(Answer given) : answer(std::move(given)) {}
    void process(Batch& batch) override {
      batch.for_each([&](Item& item) {
        Result<> result = answer(json::to_string(json::value_of(item)));
        result ? batch.pass(item) : batch.fail(item, std::move(result.error()));
      });
    }
    Answer answer;
  };
  Answer answer_;
};

TEST_F(Forward, ASenderGetsACopyAgainAfterAFaultAlsoInALaterRunAndInBriefAfterARefusal) {
  write("in.jsonl", renamed_deals(2) + std::string(5000, 'x') + "\n");
  const auto run_with = [&](const Service::Answer& answer) { run_forwarding_to(std::make_shared<Service>(answer)); };
  std::vector<std::string> taken;
  int faults = 0;
  const auto take_short = [&](const std::string& copy) -> Result<> {
    if (copy.size() > 2000) return invalid("too large", "413");
    taken.push_back(members(copy, {"id", "truncated"}));
    return {};
  };
  // More faults than a record has attempts, and then one that ends the target's run.
  run_with([&](const std::string& copy) -> Result<> {
    if (member(copy, "id") != "1") return take_short(copy);
    if (++faults < 10) return retryable("busy");
    return std::unexpected(Error{Category::fatal, "401", "no"});
  });
  EXPECT_THAT(taken, UnorderedElementsAre("2 (missing)", "3 true"));
  run_with(take_short);
  EXPECT_THAT(taken, UnorderedElementsAre("1 (missing)", "2 (missing)", "3 true"));
}

/// Its first commit fails before it takes effect, and its second after.
class ShakyTable final : public Sink, public Transaction {
 public:
  std::vector<std::string> ids;

  std::unique_ptr<Rows> make_rows() const override { return std::make_unique<Ids>(); }
  void write(Rows& rows, std::vector<Rejection>& /*rejections*/) override {
    std::ranges::copy(static_cast<Ids&>(rows).ids, std::back_inserter(staged_));
  }
  Transaction* transaction() override { return this; }
  void commit(const EpochId& epoch) override {
    const std::vector<std::string> rows = std::exchange(staged_, {});
    if (++commits_ == 1) fatal("io", "the connection was lost");
    std::ranges::copy(rows, std::back_inserter(ids));
    last_ = epoch;
    if (commits_ == 2) fatal("io", "the reply was lost");
  }
  bool was_committed(const EpochId& epoch) override { return epoch == last_; }

 private:
  struct Ids final : Rows {
    Result<> add(void* value, const ValueType& type, bool /*may_move*/) override {
      ids.push_back(member(type.encode(value), "id"));
      return {};
    }
    void clear() override { ids.clear(); }
    std::vector<std::string> ids;
  };
  std::vector<std::string> staged_;
  EpochId last_;
  int commits_ = 0;
};

TEST_F(Forward, ATransactionalSinkGetsEachCopyOnceThoughCommitsFail) {
  run_on(renamed_deals(3));
  const auto table = std::make_shared<ShakyTable>();
  for (int runs = 0; runs < 3; ++runs) run_forwarding_to(table);
  EXPECT_THAT(table->ids, ElementsAre("1", "2", "3"));
}

TEST_F(Forward, ALetterGoesWhereItsFirstCategoryDoes) {
  configure("", R"(dead_letters:
  forward:
    - {category: validation, resolutions: true, file: invalid.jsonl}
    - {category: poison, resolutions: true, file: far/poison.jsonl})");
  write("far", "a file where a folder should be");
  run_on("{\"id\":1\n");
  dlq("edit", "1 --record '{\"id\":1}'");
  dlq("replay", "--all");
  ASSERT_EQ(letter(1, "category"), "validation");
  run("rm far; bycatch dlq discard p.yaml --all; bycatch run p.yaml");
  EXPECT_THAT(column(read("far/poison.jsonl"), "resolution"), ElementsAre("null", "discarded"));
  EXPECT_EQ(read("invalid.jsonl"), "");
}

}  // namespace
}  // namespace bycatch::test
