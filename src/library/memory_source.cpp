#include "library/memory_source.hpp"

#include "core/hash.hpp"
#include "core/memory_stream.hpp"
#include "runner/exceptions.hpp"

#include <fmt/format.h>

#include <sstream>

namespace bycatch::detail {
namespace {

void* element_at(const Elements& elements, std::size_t index) {
  return static_cast<char*>(const_cast<void*>(elements.first)) + index * elements.stride;
}

class IndexSource final : public Source {
 public:
  explicit IndexSource(std::size_t count) : count_(static_cast<std::int64_t>(count)) {}
  void open(const Context& /*context*/, const Checkpoints& /*checkpoints*/) override {}
  Status read(Chunk& chunk) override {
    chunk.set_stream(memory_stream());
    next_ = chunk.add_positions(next_, count_);
    return next_ < count_ ? Status::more : Status::end;
  }

 private:
  std::int64_t count_;
  std::int64_t next_ = 0;
};

class Fetcher final : public StepWorker {
 public:
  explicit Fetcher(const Elements& elements) : elements_(elements) {}
  void process(Batch& batch) override {
    batch.for_each([&](Item& item) {
      batch.replace(item, element_at(elements_, batch.record_of(item).position), /*owned=*/false);
    });
  }

 private:
  Elements elements_;
};

class EncodedSource final : public Source {
 public:
  EncodedSource(const Elements& elements, const ValueType& type) : elements_(elements), type_(type) {}

  void open(const Context& /*context*/, const Checkpoints& checkpoints) override {
    // After a setback it is opened again, having read past the last commit.
    next_ = 0;
    hash_ = 0;
    const auto saved = checkpoints.find(memory_stream()->partition);
    if (saved == checkpoints.end()) return;
    std::size_t count = 0;
    std::istringstream(saved->second) >> count;
    while (next_ < std::min(count, elements_.count)) std::ignore = take();  // Only its hash is wanted.
    if (checkpoint() != saved->second) {
      fatal("input_changed", fmt::format("the input no longer begins with the {} elements that were read from it; use "
                                         "another name or state_dir for a new input",
                                         count));
    }
  }

  Status read(Chunk& chunk) override {
    chunk.set_stream(memory_stream());
    while (next_ < elements_.count && !chunk.full()) {
      const auto position = static_cast<std::int64_t>(next_);
      if (const Result<std::string> bytes = take()) {
        chunk.add(*bytes, position);
      } else {
        chunk.reject({}, position, bytes.error());
      }
    }
    chunk.set_checkpoint(checkpoint());
    return next_ < elements_.count ? Status::more : Status::end;
  }

 private:
  Result<std::string> take() {
    try {
      std::string bytes = type_.encode(element_at(elements_, next_++));
      hash_ = hash_of(bytes, hash_);
      return bytes;
    } catch (...) {
      return std::unexpected(current_error());
    }
  }
  std::string checkpoint() const { return fmt::format("{} {}", next_, hex_of(hash_)); }

  Elements elements_;
  const ValueType& type_;
  std::size_t next_ = 0;
  std::uint64_t hash_ = 0;
};

}  // namespace

std::shared_ptr<Source> index_source(const Plan::Parts& parts, Chain& chain) {
  if (parts.elements_spent && parts.elements_spent->exchange(true)) {
    fatal(usage_error, "these elements cannot be copied, and an earlier run has used them up");
  }
  chain.steps.front().make_worker = [&parts] { return std::make_unique<Fetcher>(parts.elements); };
  chain.describe_origin = [&parts](const Record& record, Failed& failed) {
    const ValueType& type = *parts.input_type;
    const void* const element = element_at(parts.elements, record.position);
    const auto text = [&] {
      return parts.origin_formatter ? safely(parts.origin_formatter, element) : safely(type.describe, element);
    };
    failed.raw_is_exact = type.encode != nullptr;
    failed.raw = failed.raw_is_exact ? safely(type.encode, element, &failed.raw_is_exact) : text();
    if (type.encode != nullptr && (parts.origin_formatter || type.describe != type.encode))
      failed.edit_rare().origin_text = text();
  };
  return std::make_shared<IndexSource>(parts.elements.count);
}

std::shared_ptr<Source> encoded_source(const Plan::Parts& parts) {
  if (parts.input_type->encode == nullptr || !parts.chain.steps.front().make_worker) {
    fatal(usage_error,
          fmt::format("a durable run stores its input as bytes, so it needs bycatch::Codec<{}>, with encode and decode",
                      type_name(*parts.input_type->id)));
  }
  return std::make_shared<EncodedSource>(parts.elements, *parts.input_type);
}

}  // namespace bycatch::detail
