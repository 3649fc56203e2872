#include "config/pipeline_file.hpp"

#include "config/dead_letters.hpp"
#include "config/document.hpp"
#include "config/output_checks.hpp"
#include "config/sections.hpp"
#include "config/side_file.hpp"
#include "connectors/gcp/monitoring/connector.hpp"
#include "connectors/gcp/pubsub/connector.hpp"
#include "connectors/gcp/storage/connector.hpp"
#include "connectors/kafka/connector.hpp"
#include "core/hash.hpp"
#include "core/text.hpp"
#include "decoding/decoder.hpp"
#include "io/file_system.hpp"
#include "observe/monitor.hpp"
#include "options/policies.hpp"
#include "pq/connection.hpp"
#include "steps/rule_steps.hpp"
#include "store/postgres/seats.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <random>
#include <ranges>

namespace bycatch::config {
namespace {

std::string read_text(const PipelineFile& file, FileSystem& files) {
  if (file.text) return *file.text;
  const std::optional<FileInfo> info = files.info(file.path);
  if (!info || info->kind != FileInfo::Kind::regular) {
    fatal(usage_error, fmt::format("there is no pipeline file {}; `bycatch init` writes one", file.path));
  }
  return read_yaml_text(file.path, files);
}

std::uint64_t hash_of_setting(const Setting& setting, std::uint64_t seed) {
  // A sum, so that the order of keys makes no difference.
  std::uint64_t hash = hash_of(setting.text, hash_of(setting.key, seed));
  for (std::size_t index = 0; index < setting.children.size(); ++index)
    hash += hash_of_setting(setting.children[index],
                            hash_of(setting.key, seed) + (setting.kind == Setting::Kind::list ? index : 0));
  return hash;
}

constexpr std::size_t text_hash_digits = 8;

/// The first digits are of the text alone. No value from the environment, and so no secret, goes into it.
std::string config_hash_of(const std::string& text, const std::vector<std::string>& overrides) {
  std::uint64_t hash = hash_of(text);
  const std::string of_text = hex_of(hash).substr(0, text_hash_digits);
  for (const std::string& assignment : overrides) hash = hash_of(assignment, hash);
  return of_text + hex_of(hash).substr(text_hash_digits, 4);
}

class Loader {
 public:
  Loader(const PipelineFile& file, FileSystem& files, std::string text)
      : file_(file), files_(files), text_(std::move(text)) {
    root_ = parse_yaml(text_, problems_);
    if (root_.is_broken) refuse_if_wrong();
    const std::filesystem::path path(file.path);
    workshop_.open_side_file = open_side_file;
    workshop_.file = path.filename();
    workshop_.directory = path.parent_path();
  }

  Loaded load(const Registry& registry) {
    substitute_environment(root_, problems_);
    apply_overrides();
    validate(root_, file_option(registry), problems_);

    Loaded loaded{.state_dir = state_dir(), .store_url = store_url()};
    Pipeline& pipeline = loaded.pipeline;
    pipeline.name = root_["name"].text;
    pipeline.threads = root_["threads"].integer().value_or(0);
    read_policies(pipeline);
    workshop_.limits = pipeline.limits;
    workshop_.pipeline_name = pipeline.name;
    workshop_.names_its_state = root_["state_dir"].is_set() || root_["store"].is_set();
    workshop_.keeps_order = root_["order"].is_set();
    if (root_["store"]["postgres"].is_set())
      workshop_.make_seats = std::bind_front(postgres::make_seats, pipeline.name);
    Input input = build_connector(root_["source"], registry.sources);
    pipeline.source = std::move(input.source);
    if (root_["store"]["postgres"].is_set() && pipeline.source && pipeline.source->membership() != nullptr)
      outputs_.expect_copies();
    pipeline.chain.seed = std::random_device()();
    pipeline.chain.steps.push_back(std::move(input.decoder));
    if (Setting* const steps = root_.find("steps")) {
      for (Setting& step : steps->children) build_step(step, registry, pipeline.chain);
    }
    build_sinks(registry, pipeline);

    for (const Section& section : sections(registry)) {
      if (section.apply) section.apply(site_of(registry, pipeline));
    }
    add_hashes(loaded);
    add_companions(registry, loaded);
    return loaded;
  }

  void load_companions(const Registry& registry, Loaded& loaded) {
    substitute_environment(root_, problems_);
    validate(root_,
             {.type = Option::Type::object,
              .keys = {dead_letters_option(registry), metrics_option(), observe::alerts_option()}},
             problems_);
    add_companions(registry, loaded);
  }

  void load_steps(const Registry& registry, Chain& chain) {
    substitute_environment(root_, problems_);
    validate(root_, {.type = Option::Type::list}, problems_);
    for (Setting& step : root_.children) build_step(step, registry, chain);
    refuse_if_wrong();
  }

  LoadedSteps load_steps_alone(const Registry& registry) {
    apply_overrides();
    Option known = file_option(registry);
    for (Option& key : known.keys) key.required = false;
    // What is not used may name variables that only a durable run has.
    const auto is_unused = [&](const Setting& child) {
      return child.key != "name" && child.key != "steps" && child.key != "retry" && child.key != "limits" &&
             child.key != "dead_letters" && std::ranges::contains(known.keys, child.key, &Option::name);
    };
    std::erase_if(root_.children, is_unused);
    if (Setting* const letters = root_.find("dead_letters"))
      std::erase_if(letters->children, [](const Setting& child) { return child.key == "forward"; });
    substitute_environment(root_, problems_);
    validate(root_, known, problems_);

    Pipeline pipeline;
    read_policies(pipeline);
    workshop_.limits = pipeline.limits;
    LoadedSteps loaded{text_, root_["name"].is_set() ? root_["name"].text : "steps", pipeline.chain, pipeline.limits,
                       redactions_of(root_)};
    loaded.chain.seed = std::random_device()();
    loaded.chain.steps.push_back(decoding::make_decoder({}, pipeline.limits));
    for (std::size_t index = 0; index < root_["steps"].children.size(); ++index) {
      Setting& step = root_.find("steps")->children[index];
      build_step(step, registry, loaded.chain);
      for (const auto& [kind, key] : {std::pair("lookup", "file"), {"http", "ca_file"}}) {
        if (const Setting& path = step[kind][key]; path.is_set())
          loaded.side_files[fmt::format("steps.{}.{}.{}", index, kind, key)] = workshop_.resolve(path.text);
      }
    }
    refuse_if_wrong();
    return loaded;
  }

  LoadedAlerts load_alerts_alone() {
    apply_overrides();
    Option known = file_option({});
    const auto is_unused = [](const std::string& key) {
      return key != "name" && key != "thresholds" && key != "metrics" && key != "alerts";
    };
    std::erase_if(root_.children, [&](const Setting& child) {
      return is_unused(child.key) && std::ranges::count(known.keys, child.key, &Option::name) > 0;
    });
    for (Option& key : known.keys) key.required = key.name == "name";
    Setting* const alerts = root_.find("alerts");
    if (Setting* const channels = alerts != nullptr ? alerts->find("channels") : nullptr) {
      for (Setting& channel : channels->children) observe::drop_secrets(channel);
    }
    substitute_environment(root_, problems_);
    validate(root_, known, problems_);
    state_dir();  // It checks the name.
    Pipeline pipeline;
    read_policies(pipeline);
    LoadedAlerts loaded{root_["name"].text, monitoring()};
    loaded.monitoring.rules.thresholds = pipeline.thresholds;
    refuse_if_wrong();
    return loaded;
  }

  StateAddress find_state() {
    std::erase_if(root_.children, [](const Setting& child) {
      return child.key != "name" && child.key != "state_dir" && child.key != "store";
    });
    problems_ = {};
    substitute_environment(root_, problems_);
    Problems of_other_keys;
    for (const std::string& assignment : file_.overrides) apply_override(root_, assignment, of_other_keys);
    if (root_["name"].kind != Setting::Kind::scalar) problems_.add({1, 1}, "`name` is missing");
    if (Setting* const store = root_.find("store")) validate(*store, store_option(), problems_);
    StateAddress address{state_dir(), store_url(), root_["name"].text};
    refuse_if_wrong();
    return address;
  }

  /// The settings of the source or else the sink, if one of them is of this kind.
  Setting find_connector(const SourceComponent& as_source, const SinkComponent& as_sink) {
    apply_overrides();
    const Setting& source = root_["source"][as_source.name()];
    Setting found = source.is_set() ? source : root_["sink"][as_sink.name()];
    substitute_environment(found, problems_);
    if (found.is_set()) validate(found, (source.is_set() ? as_source.options : as_sink.options).front(), problems_);
    refuse_if_wrong();
    return found;
  }

  sql::Redactions find_redactions() {
    substitute_environment(root_, problems_);
    apply_overrides();
    return redactions_of(root_);
  }

 private:
  void apply_overrides() {
    for (const std::string& assignment : file_.overrides) apply_override(root_, assignment, problems_);
  }

  void refuse_if_wrong() const {
    if (!problems_.list().empty()) fatal(invalid_file, render(problems_, file_.path, text_));
  }

  std::string state_dir() {
    const Setting& name = root_["name"];
    if (name.is_set() && !is_pipeline_name(name.text)) {
      problems_.add(name.place, name.shown() + " cannot name a folder", "use letters, digits, `_`, `-` and `.`");
    }
    return workshop_.resolve(root_["state_dir"].text.empty() ? ".bycatch/" + name.text : root_["state_dir"].text);
  }

  /// An empty one must not pass for none, which would mean another store.
  std::string store_url() {
    const Setting& store = root_["store"];
    if (store.is_set() && store["postgres"].is_set() == store["gcs"].is_set() &&
        std::ranges::none_of(store.children, &Setting::is_broken))
      problems_.add(store.key_place, "`store` needs exactly one of `postgres` and `gcs`");
    if (store["gcs"].is_set()) return gcp::storage::store_url_of(store["gcs"], problems_);
    const Setting& url = store["postgres"]["url"];
    if (url.is_set() && !pq::is_valid_url(url.text))
      problems_.add(url.place, "this is not a PostgreSQL URL",
                    "it has the form postgresql://USER:PASSWORD@HOST:PORT/DATABASE");
    return url.text;
  }

  observe::Settings monitoring() {
    observe::Settings settings = observe::settings_of(root_, problems_);
    if (const Setting& given = root_["metrics"]["cloud_monitoring"]; given.is_set()) {
      settings.exported = {gcp::monitoring::interval_of(given, problems_),
                           given["project"].is_secret ? "" : given["project"].text};
    }
    return settings;
  }

  void read_policies(Pipeline& pipeline) {
    const Setting& limits = root_["limits"];
    pipeline.limits.record_bytes = limits["record_size"].size().value_or(pipeline.limits.record_bytes);
    pipeline.limits.memory_bytes = limits["memory"].size().value_or(pipeline.limits.memory_bytes);
    pipeline.limits.record_time = limits["record_time"].duration().value_or(pipeline.limits.record_time);
    if (limits["depth"].is_set()) pipeline.limits.depth = static_cast<int>(*limits["depth"].integer());

    const Setting& given = root_["thresholds"];
    Thresholds& thresholds = pipeline.thresholds;
    for (const auto& [key, tier] :
         {std::pair("warn", &thresholds.warn), {"alert", &thresholds.alert}, {"pause", &thresholds.pause}}) {
      if (given[key].is_set()) *tier = given[key].share();
    }
    pipeline.pause_was_asked_for = given["pause"].is_set();
    thresholds.window = given["window"].duration().value_or(thresholds.window);
    thresholds.min_records = given["min_records"].integer().value_or(thresholds.min_records);
    pipeline.chain.retry = retry_of(root_["retry"]).over({});
  }

  Site site_of(const Registry& registry, Pipeline& pipeline) {
    return {root_, workshop_, pipeline, [&](const Setting& sink) { return build_sink(sink, registry); }};
  }

  void add_companions(const Registry& registry, Loaded& loaded) {
    workshop_.builds_letter_target = true;
    loaded.letters = letter_policy(site_of(registry, loaded.pipeline), registry);
    loaded.monitoring = monitoring();
    if (auto& exported = loaded.monitoring.exported)
      exported->open = gcp::monitoring::opener_of(root_["metrics"]["cloud_monitoring"], problems_);
    refuse_if_wrong();
    // The monitor is first, so that its alerts do not wait for the last copies.
    observe::add_monitor(loaded.monitoring, loaded.pipeline);
    loaded.pipeline.companions.push_back(triage::keeper_of(loaded.letters));
  }

  void add_hashes(Loaded& loaded) const {
    loaded.pipeline.config_hash = config_hash_of(text_, file_.overrides);
    std::uint64_t hash = hash_of(real_path(directory_of(file_.path)));
    for (const char* key : {"name", "state_dir", "store", "source", "limits"}) hash = hash_of_setting(root_[key], hash);
    loaded.pipeline.source_hash = hex_of(hash);
  }

  void read_error_policies(const Setting& setting, bool may_pass, Step& step) {
    step.retry = retry_of(setting["retry"]);
    step.errors = error_overrides_of(setting["errors"]);
    for (const Setting& entry : setting["errors"].children) {
      if (entry.text == "pass" && !may_pass)
        problems_.add(entry.place, "a record cannot `pass` here", "`skip` filters it out");
    }
  }

  std::shared_ptr<Sink> build_sink(const Setting& setting, const Registry& registry) {
    std::shared_ptr<Sink> sink = build_connector(setting, registry.sinks);
    outputs_.check(setting);
    return sink;
  }

  void add_output(const Setting& setting, const std::string& name, const Registry& registry, Pipeline& pipeline) {
    const std::shared_ptr<Sink>& sink = pipeline.sinks.emplace_back(build_sink(setting, registry));
    read_error_policies(setting, false,
                        pipeline.chain.outputs.emplace_back(sink ? output_of(*sink, name) : Step{name}));
  }

  /// The one component that a map names.
  template <class Product>
  const Component<Product>* kind_of(const Setting& setting, const std::vector<Component<Product>>& components) {
    const Component<Product>* found = nullptr;
    for (const Setting& child : setting.children) {
      const auto component = std::ranges::find(components, child.key, &Component<Product>::name);
      if (component == components.end()) continue;
      if (found != nullptr) {
        problems_.add(child.key_place, fmt::format("`{}` cannot stand beside `{}`", child.key, found->name()),
                      "a list of steps has a `-` before each");
        return nullptr;
      }
      found = &*component;
    }
    return found;
  }

  template <class Product>
  void report_no_kind(Place place, std::string_view what, const std::vector<Component<Product>>& components) {
    std::vector<std::string> names;
    for (const auto& component : components) names.push_back(component.name());
    problems_.add(place, fmt::format("this {} does not say what it is", what),
                  fmt::format("give it one of: {}", fmt::join(names, ", ")));
  }

  template <class Product>
  Product build_connector(const Setting& setting, const std::vector<Component<Product>>& components) {
    if (const Component<Product>* const kind = kind_of(setting, components)) return kind->make(setting, workshop_);
    const auto is_common_key = [](const Setting& child) {
      return child.key == "name" || child.key == "when" || child.key == "retry" || child.key == "errors";
    };
    if (setting.is_set() && std::ranges::all_of(setting.children, is_common_key)) {
      setting.key.empty() ? report_no_kind(setting.place, "sink", components)
                          : report_no_kind(setting.key_place, setting.key, components);
    }
    return {};
  }

  void build_step(Setting& setting, const Registry& registry, Chain& chain) {
    const std::size_t problems_before = problems_.list().size();
    const StepComponent* const kind = kind_of(setting, registry.steps);
    validate(setting, step_option(kind != nullptr ? std::span(kind, 1) : registry.steps), problems_);
    if (kind == nullptr) {
      if (problems_.list().size() == problems_before) report_no_kind(setting.place, "step", registry.steps);
      return;
    }
    Step step = kind->make(setting, workshop_);
    read_error_policies(setting, !step.splits && step.output == nullptr, step);
    const Setting& name = setting["name"];
    step.name = name.is_set() ? name.text : unused_step_name(chain, kind->name());
    if (const auto problem = problem_with_step_name(chain, step.name)) problems_.add(name.place, *problem);
    chain.steps.push_back(std::move(step));
  }

  void build_sinks(const Registry& registry, Pipeline& pipeline) {
    const Setting& one = root_["sink"];
    const Setting& several = root_["sinks"];
    if (one.kind != Setting::Kind::absent) {
      if (several.kind != Setting::Kind::absent)
        problems_.add(several.key_place, "`sinks` stands in place of `sink`; give only one");
      pipeline.chain.outputs.clear();
      add_output(one, "sink", registry, pipeline);
      return;
    }
    if (several.children.empty()) {
      const bool is_misspelled = std::ranges::any_of(
          root_.children, [](const Setting& key) { return key.key != "sinks" && nearest(key.key, {"sink"}); });
      if (!is_misspelled && !several.is_broken)
        problems_.add(root_.place, "`sink` is missing", "it says where good records go");
      return;
    }
    Chain& chain = pipeline.chain;
    chain.outputs.clear();
    std::vector<std::optional<steps::Rule>> conditions;
    for (const Setting& sink : several.children) {
      if (!conditions.empty() && !conditions.back())
        problems_.add(sink.place, "no record can reach this sink, since the one before it has no `when`");
      const auto problem = problem_with_step_name(chain, sink["name"].text);
      if (problem && sink["name"].is_set()) problems_.add(sink["name"].place, *problem);

      conditions.push_back(sink["when"].kind != Setting::Kind::absent
                               ? std::optional(steps::Rule::compile(sink["when"], "", workshop_))
                               : std::nullopt);
      add_output(sink, sink["name"].text, registry, pipeline);
    }
    Step route = steps::route_step(std::move(conditions), pipeline.limits, workshop_.trace_of(several.key_place));
    route.name = unused_step_name(chain, "route");
    chain.steps.push_back(std::move(route));
  }

  const PipelineFile& file_;
  FileSystem& files_;
  std::string text_;
  Problems problems_;
  Workshop workshop_{problems_};
  Setting root_;
  OutputChecks outputs_{root_, workshop_, files_, file_.path};
};

}  // namespace

Loaded load(const PipelineFile& file, const Registry& registry, FileSystem& files) {
  return Loader(file, files, read_text(file, files)).load(registry);
}

LoadedSteps load_steps_alone(const PipelineFile& file, const Registry& registry, FileSystem& files) {
  return Loader(file, files, read_text(file, files)).load_steps_alone(registry);
}

LoadedAlerts load_alerts_alone(const PipelineFile& file, FileSystem& files) {
  return Loader(file, files, read_text(file, files)).load_alerts_alone();
}

// YAML holds no NUL, and nor can an argument.
std::string pack(const PipelineFile& file, FileSystem& files) {
  std::string packed = std::filesystem::absolute(file.path).string() + '\0' + read_text(file, files);
  for (const std::string& assignment : file.overrides) packed += '\0' + assignment;
  return packed;
}

PipelineFile unpack(const std::string& packed) {
  std::vector<std::string> parts;
  for (const auto part : std::views::split(packed, '\0')) parts.emplace_back(part.begin(), part.end());
  parts.resize(std::max(parts.size(), 2UZ));
  return {.path = parts.at(0), .overrides = {parts.begin() + 2, parts.end()}, .text = parts.at(1)};
}

void load_steps(const std::string& yaml, const Registry& registry, Chain& chain) {
  FileSystem files;
  Loader({"steps"}, files, yaml).load_steps(registry, chain);
}

void load_companions(const std::string& yaml, const Registry& registry, Pipeline& pipeline) {
  FileSystem files;
  Loaded loaded{std::move(pipeline)};
  Loader({"settings"}, files, yaml.empty() ? "{}" : yaml).load_companions(registry, loaded);
  pipeline = std::move(loaded.pipeline);
}

StateAddress state_of(const PipelineFile& file, FileSystem& files) {
  return Loader(file, files, read_text(file, files)).find_state();
}

std::optional<LetterFeed> find_letter_feed(const PipelineFile& file, FileSystem& files, const std::string& address) {
  const auto settings_of = [&](const SourceComponent& source, const SinkComponent& sink) {
    return Loader(file, files, read_text(file, files)).find_connector(source, sink);
  };
  namespace pubsub = gcp::pubsub;
  if (address.starts_with("kafka://"))
    return kafka::letter_feed(address, settings_of(kafka::source_component(), kafka::sink_component()));
  if (address.starts_with("pubsub://"))
    return pubsub::letter_feed(address, settings_of(pubsub::source_component(), pubsub::sink_component()));
  return std::nullopt;
}

sql::Redactions redactions_of(const PipelineFile& file, FileSystem& files) {
  return Loader(file, files, read_text(file, files)).find_redactions();
}

bool finds_state(std::string_view assignment) {
  const std::string_view key = assignment.substr(0, assignment.find_first_of(".="));
  return key == "name" || key == "state_dir" || key == "store";
}

bool is_config_of(const PipelineFile& file, FileSystem& files, std::string_view config_hash) {
  const std::string own = config_hash_of(read_text(file, files), file.overrides);
  const bool only_finds_state = std::ranges::all_of(file.overrides, finds_state);
  return config_hash.starts_with(only_finds_state ? own.substr(0, text_hash_digits) : own);
}

}  // namespace bycatch::config
