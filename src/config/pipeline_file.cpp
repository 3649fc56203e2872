#include "config/pipeline_file.hpp"

#include "config/document.hpp"
#include "core/text.hpp"
#include "io/file_system.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <random>

namespace bycatch::config {
namespace {

constexpr std::size_t max_file_bytes = 1 << 20;

std::string read_text(const PipelineFile& file, FileSystem& files) {
  const std::optional<FileInfo> info = files.info(file.path);
  if (!info || info->kind != FileInfo::Kind::regular) {
    fatal(usage_error, fmt::format("there is no pipeline file {}; `bycatch init` writes one", file.path));
  }
  if (info->size > max_file_bytes)
    fatal(usage_error,
          fmt::format("{} is over {}, too large for a pipeline file", file.path, size_text(max_file_bytes)));
  std::string text = files.open(file.path, FileSystem::Mode::read)->read_string(0, info->size);
  if (!is_text(text)) fatal(usage_error, fmt::format("{} is not UTF-8 text; save it as UTF-8", file.path));
  return text;
}

class Loader {
 public:
  Loader(const PipelineFile& file, FileSystem& files, std::string text)
      : file_(file), files_(files), text_(std::move(text)) {
    if (text_.starts_with("\xEF\xBB\xBF")) text_.erase(0, 3);

    root_ = parse_yaml(text_, problems_);
    if (root_.is_broken) refuse_if_wrong();
    const std::filesystem::path path(file.path);
    workshop_.file = path.filename();
    workshop_.directory = path.parent_path();
  }

  Loaded load(const Registry& registry) {
    substitute_environment(root_, problems_);
    apply_overrides();
    validate(root_, file_option(registry), problems_);

    Loaded loaded{.state_dir = state_dir()};
    Pipeline& pipeline = loaded.pipeline;
    pipeline.name = root_["name"].text;
    pipeline.threads = root_["threads"].integer().value_or(0);
    read_policies(pipeline);
    workshop_.limits = pipeline.limits;
    Input input = build_connector(root_["source"], registry.sources);
    pipeline.source = std::move(input.source);
    pipeline.chain.seed = std::random_device()();
    pipeline.chain.steps.push_back(std::move(input.decoder));
    if (Setting* const steps = root_.find("steps")) {
      for (Setting& step : steps->children) build_step(step, registry, pipeline.chain);
    }
    pipeline.sinks.push_back(build_connector(root_["sink"], registry.sinks));
    check_that_output_is_not_input();
    refuse_if_wrong();
    return loaded;
  }

  void load_steps(const Registry& registry, Chain& chain) {
    substitute_environment(root_, problems_);
    validate(root_, {.type = Option::Type::list}, problems_);
    for (Setting& step : root_.children) build_step(step, registry, chain);
    refuse_if_wrong();
  }

  std::string find_state_dir() {
    std::erase_if(root_.children, [](const Setting& child) { return child.key != "name" && child.key != "state_dir"; });
    problems_ = {};
    substitute_environment(root_, problems_);
    Problems of_other_keys;
    for (const std::string& assignment : file_.overrides) apply_override(root_, assignment, of_other_keys);
    if (root_["name"].kind != Setting::Kind::scalar) problems_.add({1, 1}, "`name` is missing");
    std::string path = state_dir();
    refuse_if_wrong();
    return path;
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

  void read_policies(Pipeline& pipeline) {
    const Setting& limits = root_["limits"];
    pipeline.limits.record_bytes = limits["record_size"].size().value_or(pipeline.limits.record_bytes);
    pipeline.limits.memory_bytes = limits["memory"].size().value_or(pipeline.limits.memory_bytes);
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

  static RetryOverride retry_of(const Setting& given) {
    return {given["attempts"].integer(), given["base"].duration(), given["max"].duration()};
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
    if (setting.is_set() && setting.children.empty()) report_no_kind(setting.key_place, setting.key, components);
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
    step.retry = retry_of(setting["retry"]);
    const Setting& name = setting["name"];
    step.name = name.is_set() ? name.text : unused_step_name(chain, kind->name());
    if (const auto problem = problem_with_step_name(chain, step.name)) problems_.add(name.place, *problem);
    chain.steps.push_back(std::move(step));
  }

  void check_that_output_is_not_input() {
    const Setting& input = root_["source"]["file"]["path"];
    const Setting& output = root_["sink"]["file"]["path"];
    if (input.text.empty() || output.text.empty() || input.text == "-") return;
    const auto read = files_.info(workshop_.resolve(input.text));
    const auto written = files_.info(workshop_.resolve(output.text));
    if (read && written ? read->kind == FileInfo::Kind::regular && read->is_same_file(*written)
                        : input.text == output.text) {
      problems_.add(output.place, "the output is the same file as the input");
    }
  }

  const PipelineFile& file_;
  FileSystem& files_;
  std::string text_;
  Problems problems_;
  Workshop workshop_{problems_};
  Setting root_;
};

}  // namespace

Loaded load(const PipelineFile& file, const Registry& registry, FileSystem& files) {
  return Loader(file, files, read_text(file, files)).load(registry);
}

void load_steps(const std::string& yaml, const Registry& registry, Chain& chain) {
  FileSystem files;
  Loader({"steps"}, files, yaml).load_steps(registry, chain);
}

std::string state_dir_of(const PipelineFile& file, FileSystem& files) {
  return Loader(file, files, read_text(file, files)).find_state_dir();
}

}  // namespace bycatch::config
