// The options take the form of a pipeline file's, so that they are checked and read by the same code.

#include <bycatch/http.hpp>

#include "connectors/http/connector.hpp"

#include <fmt/format.h>

namespace bycatch {
namespace {

using Pairs = std::vector<std::pair<std::string, std::string>>;

Setting& add_map(Setting& parent, const std::string& key, const Pairs& pairs = {}) {
  Setting& map = parent.children.emplace_back(Setting{.kind = Setting::Kind::map, .key = key});
  for (const auto& [name, text] : pairs)
    map.children.push_back({.kind = Setting::Kind::scalar, .text = text, .key = name});
  return map;
}

Pairs without_empty(Pairs pairs) {
  std::erase_if(pairs, [](const auto& pair) { return pair.second.empty(); });
  return pairs;
}

std::string text_of(std::optional<Duration> duration) {
  return duration ? fmt::format("{:f}ms", static_cast<double>(duration->count()) / 1000) : "";
}

void add_auth(Setting& http, const HttpSinkOptions& options) {
  if (options.bearer.empty() && !options.basic && !options.oauth2) return;
  Setting& auth = add_map(http, "auth", without_empty({{"bearer", options.bearer}}));
  if (options.basic) add_map(auth, "basic", {{"user", options.basic->user}, {"password", options.basic->password}});
  if (const auto& given = options.oauth2) {
    Setting& oauth2 = add_map(auth, "oauth2",
                              without_empty({{"token_url", given->token_url},
                                             {"client_id", given->client_id},
                                             {"client_secret", given->client_secret},
                                             {"scope", given->scope},
                                             {"credentials_in", given->credentials_in_body ? "body" : "header"}}));
    add_map(oauth2, "params", given->params);
  }
}

Setting setting_of(const HttpSinkOptions& options) {
  Setting sink{.kind = Setting::Kind::map};
  const RetryOverride& retry = options.retry;
  add_map(sink, "retry",
          without_empty({{"attempts", retry.attempts ? std::to_string(*retry.attempts) : ""},
                         {"base", text_of(retry.base)},
                         {"max", text_of(retry.max)},
                         {"outage_limit", text_of(retry.outage_limit)}}));
  Pairs errors;
  for (const ErrorOverride& given : options.errors) {
    if (given.action == ErrorOverride::Action::pass)
      fatal(usage_error, "http_sink: a record cannot `pass` a sink; `skip` filters it out");
    errors.emplace_back(given.type,
                        given.action == ErrorOverride::Action::reclassify ? name_of(given.category) : "skip");
  }
  add_map(sink, "errors", errors);
  Setting& http = add_map(sink, "http",
                          without_empty({{"url", options.url},
                                         {"method", options.method},
                                         {"body", options.body},
                                         {"batch", options.batch > 0 ? std::to_string(options.batch) : ""},
                                         {"timeout", text_of(options.timeout)},
                                         {"concurrency", std::to_string(options.concurrency)},
                                         {"rate", options.rate != 0 ? fmt::to_string(options.rate) : ""},
                                         {"ca_file", options.ca_file}}));
  add_map(http, "headers", options.headers);
  add_auth(http, options);
  return sink;
}

}  // namespace

std::shared_ptr<Sink> http_sink(const HttpSinkOptions& options) {
  const SinkComponent component = http::sink_component();
  Setting setting = setting_of(options);
  Problems problems;
  Workshop workshop{problems, "http_sink"};
  validate(*setting.find("http"), component.options.front(), problems);
  std::shared_ptr<Sink> sink = component.make(setting, workshop);
  if (!problems.list().empty()) fatal(usage_error, "http_sink: " + problems.list().front().message);
  return sink;
}

}  // namespace bycatch
