#include "connectors/gcp/storage/object_sink.hpp"

#include "connectors/file/roller.hpp"
#include "connectors/gcp/storage/output_objects.hpp"
#include "core/random_id.hpp"
#include "core/text.hpp"
#include "io/scratch.hpp"

#include <mutex>
#include <utility>

namespace bycatch::gcp::storage {
namespace {

/// What an epoch asks of the bucket, in this order. Only the first two come before its commit.
struct Errands {
  std::vector<std::pair<std::string, std::unique_ptr<Scratch>>> uploads;
  std::vector<std::pair<std::string, std::vector<std::string>>> joins;
  std::vector<Draft> finished;
};

class ObjectSink final : public Sink {
 public:
  explicit ObjectSink(ObjectSinkOptions options)
      : options_(std::move(options)), objects_(options_.address, options_.pipeline_name), encoder_(options_.csv) {}

  std::string open(const Context& context, const std::optional<std::string>& stored) override {
    close();
    context_ = &context;
    std::optional<OutputState> saved = OutputState::parse(stored.value_or(""));
    if (saved && saved->url != options_.address.url()) {
      // That output's last object is finished before the sink turns to the new one.
      recover(objects_at(saved->url), *saved);
      saved.reset();
    }
    if (saved) recover(objects_, *saved);
    state_ = saved.value_or(OutputState{options_.address.url(), random_id()});
    ++state_.opening;
    for (const std::int64_t number : objects_.numbers_from(state_.next)) {
      if (!options_.appends) objects_.refuse_taken(objects_.name_of(number));
      state_.first = state_.next = std::max(state_.next, number + 1);
    }
    encoder_.open(encoder_.has_given_columns() ? std::vector<std::string>() : state_.columns, state_.url);
    roller_.start();
    return state_.to_string();
  }

  std::unique_ptr<Rows> make_rows() const override { return encoder_.make_rows(); }

  void write(Rows& rows, std::vector<Rejection>& rejections) override {
    const file::Encoder::Text text = encoder_.text_of(rows, rejections);
    const std::scoped_lock lock(mutex_);
    roller_.write(text, encoder_);
  }

  std::string seal(bool last) override {
    const std::scoped_lock lock(mutex_);
    roller_.seal(last);
    end_part();
    sealed_ = std::exchange(open_, {});
    OutputState state = state_;
    state.has_ended = last;
    state.drafts = sealed_.finished;
    if (draft_) state.drafts.push_back(*draft_);
    state.columns = encoder_.columns();
    return state.to_string();
  }

  void sync() override {
    for (const auto& [name, bytes] : std::exchange(sealed_.uploads, {})) objects_.add_part(name, *bytes);
    for (const auto& [name, parts] : sealed_.joins) objects_.join_parts(name, parts);
  }

  void committed() override {
    const Errands errands = std::exchange(sealed_, {});
    for (const Draft& draft : errands.finished) publish_or_stop(draft);
    for (const auto& [name, parts] : errands.joins) objects_.remove(parts);
    const std::scoped_lock lock(mutex_);
    roller_.committed();
  }

  void close() noexcept override {
    roller_.stop();
    draft_.reset();
    lines_.reset();
    open_ = {};
    sealed_ = {};
  }

  std::optional<Removal> plan_removal(const Context& /*context*/, const std::string& stored) override {
    const std::optional<OutputState> saved = OutputState::parse(stored);
    if (!saved || saved->url != options_.address.url()) return std::nullopt;
    std::vector<std::string> names = objects_.parts_up_to(*saved);
    for (const std::int64_t number : objects_.numbers_from(saved->first)) {
      if (number < saved->next) names.push_back(objects_.name_of(number));
    }
    if (names.empty()) return std::nullopt;
    return Removal{count_text(std::ssize(names), "output object") + " of " + saved->url,
                   [this, names] { objects_.remove(names); }};
  }

 private:
  OutputObjects objects_at(const std::string& url) const {
    Address address = Address::parse(url).value();
    address.emulator = options_.address.emulator;
    return {address, options_.pipeline_name};
  }

  /// What was committed gets its name, and the rest is written again.
  void recover(const OutputObjects& objects, OutputState& saved) const {
    for (const Draft& draft : std::exchange(saved.drafts, {}))
      saved.has_ended ? void(objects.publish(draft)) : publish_or_warn(objects, draft);
    saved.has_ended = false;
    objects.remove(objects.parts_up_to(saved));
  }

  void publish_or_stop(const Draft& draft) const {
    if (!objects_.publish(draft))
      fatal("lost_output", objects_.loss_of(draft) + "; whatever deleted them has lost its records");
  }

  void publish_or_warn(const OutputObjects& objects, const Draft& draft) const {
    if (!objects.publish(draft))
      context_->notify(objects.loss_of(draft) + "; unless a reader has moved it, its records are lost");
  }

  void end_part() {
    if (!lines_) return;
    draft_->parts.push_back(objects_.part_name(state_, ++serial_));
    open_.uploads.emplace_back(draft_->parts.back(), std::move(lines_));
    if (draft_->parts.size() < ObjectStore::most_joined) return;
    const std::string joined = objects_.part_name(state_, ++serial_);
    open_.joins.emplace_back(joined, std::exchange(draft_->parts, {joined}));
  }

  file::Roller::Output open_draft() {
    const auto append = [this](std::string_view bytes) {
      if (!lines_) lines_ = std::make_unique<Scratch>(*context_->files, context_->state_dir);
      lines_->append(bytes);
    };
    const auto finish = [this] {
      end_part();
      open_.finished.push_back(std::exchange(draft_, {}).value());
    };
    const auto publish = [this](const std::exception_ptr& last_failure) {
      // An attempt that failed may have removed the parts.
      last_failure ? publish_or_warn(objects_, draft_.value()) : publish_or_stop(draft_.value());
      draft_.reset();
    };
    return {.begin = [this] { draft_ = Draft{state_.next++}; }, .append = append, .finish = finish, .publish = publish};
  }

  const ObjectSinkOptions options_;
  const OutputObjects objects_;
  file::Encoder encoder_;
  const Context* context_ = nullptr;
  Errands sealed_;

  std::mutex mutex_;  ///< Guards what follows from the timer.
  OutputState state_;
  std::int64_t serial_ = 0;
  std::optional<Draft> draft_;
  std::unique_ptr<Scratch> lines_;  ///< The draft's, of this epoch.
  Errands open_;
  file::Roller roller_{{options_.size, options_.every}, mutex_, open_draft()};
};

}  // namespace

std::shared_ptr<Sink> make_object_sink(ObjectSinkOptions options) {
  return std::make_shared<ObjectSink>(std::move(options));
}

}  // namespace bycatch::gcp::storage
