#include "engine/sequencer.hpp"

#include "core/hash.hpp"
#include "runner/identity.hpp"

#include <algorithm>
#include <ranges>

namespace bycatch {
namespace {

const detail::Failed* earlier_of(const Record& record) {
  return record.extras != nullptr ? record.extras->earlier.get() : nullptr;
}

bool is_from_line(const Record& record) {
  return earlier_of(record) != nullptr && earlier_of(record)->rare().order_key != 0;
}

Chain key_chain_of(const Chain& chain) { return {.steps = {chain.steps.front(), chain.order.value().key}}; }

}  // namespace

Sequencer::Sequencer(const Chain& chain, Clock& clock, std::unique_ptr<Job> wave, Store& store)
    : chain_(chain),
      clock_(clock),
      holds_(chain.order.value().hold_after_dead),
      key_chain_(key_chain_of(chain)),
      key_reader_(key_chain_, clock,
                  [this](std::size_t, const void* value, const ValueType& type) {
                    keys_.push_back(static_cast<std::int64_t>(hash_of(type.encode(value)) | 1U));
                  }),
      blame_(chain, clock, nullptr),
      wave_(std::move(wave)) {
  store.for_each_ordered([&](std::int64_t key, std::int64_t turn, Time due) {
    if (lines_.try_emplace(key, Line{.due = due, .is_parked = true}).first->second.length++ == 0) held_[key] = 0;
    next_turn_ = std::max(next_turn_, turn + 1);
  });
  // Every line starts as held, and this schedules those that are not.
  reload_holds(store);
}

std::size_t Sequencer::run(Job& job, std::uint64_t epoch, Duration limit, const RunWave& run_wave) {
  const Duration start = clock_.steady();
  std::size_t ran = 0;
  Outcome& total = job.outcome;
  total.ledger = {};
  total.failures.clear();
  total.counters.clear();
  total.entered.clear();
  total.turns = turns_of(job.chunk);
  blame_.begin(clock_.now());
  std::size_t noted = 0;
  const auto note_failures = [&] {
    for (; noted < total.failures.size(); ++noted) note_failure(total.failures[noted], epoch);
  };

  for (const std::vector<std::uint32_t>& wave : waves_of(total.turns)) {
    wave_->chunk.reset(0);
    wave_->chunk.set_stream(job.chunk.stream());
    wave_->outcome.turns.clear();
    wave_->errand = job.errand;
    const bool is_late = ran > 0 && clock_.steady() - start > limit;
    for (const std::uint32_t index : wave) {
      if (must_wait(total.turns[index].key, job.chunk.records()[index], is_late)) {
        put_in_line(job, index);
      } else {
        wave_->chunk.borrow(job.chunk.records()[index]);
        wave_->outcome.turns.push_back(total.turns[index]);
      }
    }
    note_failures();
    if (wave_->chunk.records().empty()) continue;
    ran += wave_->chunk.records().size();
    run_wave(*wave_);
    total.ledger += wave_->outcome.ledger;
    add_counters(wave_->outcome.counters, total.counters);
    add_counters(wave_->outcome.entered, total.entered);
    total.failures.append_range(std::views::as_rvalue(wave_->outcome.failures));
    note_failures();
  }

  for (const std::int64_t key : taken_) {
    lines_[key].length == 0 ? void(lines_.erase(key)) : void(uncommitted_.emplace_back(epoch, key));
  }
  taken_.clear();
  stopped_.clear();
  return ran;
}

/// A record with no key, because it cannot be decoded, say, fails in the chain itself.
Sequencer::Turns Sequencer::turns_of(const Chunk& chunk) {
  const std::vector<Record>& records = chunk.records();
  Turns turns(records.size());
  Chunk& unknown = wave_->chunk;
  unknown.reset(0);
  unknown.set_stream(chunk.stream());
  std::vector<std::size_t> indexes;
  for (std::size_t index = 0; index < records.size(); ++index) {
    const Record& record = records[index];
    const detail::Failed* const earlier = earlier_of(record);
    if (is_from_line(record)) {
      turns[index] = {earlier->rare().order_key, earlier->rare().turn};
      continue;
    }
    indexes.push_back(index);
    if (is_tombstone(record)) {
      unknown.add("null", record.position, RecordExtras{.envelope = record.extras->envelope});
      continue;
    }
    // Without its history, which the key's own short chain would not understand.
    earlier != nullptr ? unknown.add(record.bytes, record.position, RecordExtras{.envelope = record.extras->envelope})
                       : unknown.borrow(record);
  }
  keys_.clear();
  const auto& origins = key_reader_.run(unknown).outputs.front().origins;
  for (std::size_t row = 0; row < origins.size(); ++row)
    turns[indexes[origins[row].record]] = {keys_[row], next_turn_++};
  return turns;
}

std::vector<std::vector<std::uint32_t>> Sequencer::waves_of(const Turns& turns) const {
  // Wide waves are worth a change in the order among keys only where a step waits.
  const bool keeps_source_order = chain_.concurrency() <= 1;
  std::vector<std::vector<std::uint32_t>> waves(1);
  std::unordered_map<std::int64_t, std::size_t> next_wave;
  for (std::uint32_t index = 0; index < turns.size(); ++index) {
    std::size_t wave = keeps_source_order ? waves.size() - 1 : 0;
    if (const std::int64_t key = turns[index].key; key != 0) {
      wave = std::max(wave, next_wave[key]);
      next_wave[key] = wave + 1;
    }
    if (wave == waves.size()) waves.emplace_back();
    waves[wave].push_back(index);
  }
  return waves;
}

bool Sequencer::must_wait(std::int64_t key, const Record& record, bool is_late) const {
  // The replay of a letter that holds its key is what the line waits for.
  if (holds_ && earlier_of(record) != nullptr && earlier_of(record)->rare().letter_id != 0) return false;
  return (is_late && key != 0) || held_.contains(key) ||
         (is_from_line(record) ? stopped_.contains(key) : lines_.contains(key));
}

void Sequencer::put_in_line(Job& job, std::uint32_t index) {
  earlier_of(job.chunk.records()[index]) != nullptr ? --job.outcome.ledger.pending : ++job.outcome.ledger.read;
  blame_.defer({0, {index, 0}, job.chunk, job.outcome}, {});
}

void Sequencer::note_failure(detail::Failed& failed, std::uint64_t epoch) {
  detail::Failed::Rare& rare = failed.edit_rare();
  const std::int64_t key = rare.order_key;
  if (key == 0) return;
  if (!rare.due_at && holds_) {
    held_[key] = epoch + 1;
  } else if (!rare.due_at || (holds_ && rare.letter_id != 0)) {
    rare.order_key = 0;
  } else {
    const auto [entry, is_new] = lines_.try_emplace(key);
    Line& line = entry->second;
    ++line.length;
    if (is_new) taken_.insert(key);
    if (!taken_.contains(key)) return;
    line.due = stopped_.insert(key).second ? *rare.due_at : std::max(line.due, *rare.due_at);
  }
}

void Sequencer::note_committed(std::uint64_t epochs) {
  committed_ = epochs;
  for (; !uncommitted_.empty() && uncommitted_.front().first < epochs; uncommitted_.pop_front()) {
    const std::int64_t key = uncommitted_.front().second;
    Line& line = lines_.at(key);
    held_.contains(key) ? void(line.is_parked = true) : void(schedule_.emplace(line.due, key));
  }
}

void Sequencer::reload_holds(Store& store) {
  const auto before = held_;
  std::erase_if(held_, [&](const auto& hold) { return hold.second <= committed_; });
  if (holds_) {
    for (const std::int64_t key : store.held_keys()) held_.try_emplace(key, 0);
  }
  for (const auto& [key, epoch] : before) {
    const auto line = lines_.find(key);
    if (held_.contains(key) || line == lines_.end() || !std::exchange(line->second.is_parked, false)) continue;
    schedule_.emplace(line->second.due, key);
  }
}

std::optional<Time> Sequencer::next_due() const {
  return schedule_.empty() ? std::nullopt : std::optional(schedule_.begin()->first);
}

void Sequencer::take_due(Store& store, Time now, Chunk& chunk) {
  // A share for each key, since only different keys can run side by side.
  const std::size_t wanted = chunk.wanted_records();
  std::size_t due_keys = 0;
  for (auto next = schedule_.begin(); next != schedule_.end() && next->first <= now && due_keys < wanted; ++next)
    ++due_keys;
  while (!schedule_.empty() && schedule_.begin()->first <= now) {
    const std::int64_t key = schedule_.begin()->second;
    const std::size_t before = chunk.records().size();
    chunk.want(std::min(wanted, before + wanted / due_keys));
    store.take_ordered(key, chunk);
    if (before > 0 && chunk.records().size() == before) return;
    lines_.at(key).length -= static_cast<std::int64_t>(chunk.records().size() - before);
    taken_.insert(key);
    schedule_.erase(schedule_.begin());
  }
}

}  // namespace bycatch
