// Rules, JSON, numbers, times and plain text.

#include "cel/program.hpp"
#include "connectors/http/text_template.hpp"
#include "connectors/http/url.hpp"
#include "connectors/postgres/values.hpp"
#include "core/calendar.hpp"
#include "fuzz/targets.hpp"
#include "json/writer.hpp"
#include "runner/causes.hpp"
#include "steps/fields/coerce.hpp"

#include <simdjson.h>

namespace bycatch::fuzz {
namespace {

using namespace std::string_literals;
namespace fields = steps::fields;

void fuzz_rule(std::string_view expression) {
  const auto program = cel::Program::compile(expression, {.variables = {"x"}, .defer_unknown_names = true});
  if (!program) return require(program.error().offset + program.error().length <= expression.size());

  static json::Parser parser;
  Arena arena;
  const std::string_view text = R"({"i":-7,"u":18446744073709551615,"b":123456789012345678901234567890,"d":1.50,)"
                                R"("h":1e999,"s":"a\u00e9\n","e":"","n":null,"l":[1,2.0,"x",[]],"m":{"a":{}}})";
  const json::Value record = parser.parse(arena.copy(text), arena).value();
  const cel::Value variable = cel::Value::of(record, parser, arena);

  cel::Evaluator evaluator(parser, {.steps = 20'000, .bytes = 100'000});
  const auto result = evaluator.evaluate(*program, {&variable, 1}, arena);
  if (!result) return;
  const auto converted = evaluator.to_json(*result, arena, cel::NonFinite::string);
  if (!converted) return;
  const auto reread = parser.parse(arena.copy(json::to_string(*converted)), arena);
  require(reread || reread.error().kind == json::ParseError::Kind::too_deep);
}

void open_all(const json::Value& value, json::Parser& parser, Arena& arena) {
  if (value.is(json::Kind::string)) require(is_utf8(parser.decode(value, arena)));
  if (value.is(json::Kind::number)) require(json::is_number(value.text()));
  if (value.is(json::Kind::array)) {
    for (const json::Value& element : parser.elements(value, arena)) open_all(element, parser, arena);
  } else if (value.is(json::Kind::object)) {
    for (const json::Member& member : value.members()) open_all(member.value, parser, arena);
  }
}

/// simdjson's DOM is the judge, apart from the numbers and the lone surrogates that it cannot hold.
void fuzz_json(std::string_view text) {
  static json::Parser parser(64);
  static simdjson::dom::parser judge;
  Arena arena;
  // What follows the text is readable, but must make no difference.
  const auto parse_before = [&](char next) {
    return parser.parse(arena.copy(std::string(text) + std::string(8, next)).substr(0, text.size()), arena);
  };
  const auto value = parse_before('\n');
  for (const char next : std::string_view(",]}:\"1")) {
    const auto other = parse_before(next);
    require(value ? other.has_value() : !other && other.error().what == value.error().what);
  }
  const simdjson::error_code verdict = judge.parse(simdjson::padded_string(text)).error();
  if (!value) {
    require(value.error().offset.value_or(0) <= text.size());
    return require(verdict != simdjson::SUCCESS || value.error().kind == json::ParseError::Kind::too_deep);
  }
  const bool is_too_long = std::string_view(simdjson::error_message(verdict)).starts_with("BIGINT");  // Since 3.7.
  require(verdict == simdjson::SUCCESS || verdict == simdjson::NUMBER_ERROR || is_too_long ||
          verdict == simdjson::STRING_ERROR);
  open_all(*value, parser, arena);
  const std::string written = json::to_string(*value);
  const auto reread = parser.parse(arena.copy(written), arena);
  require(!written.contains('\n') && reread && json::to_string(*reread) == written);
}

void fuzz_numbers(std::string_view input) {
  Arena arena;
  const std::string_view text = arena.copy(take_line(input));
  if (!is_utf8(text)) return;
  const bool is_token = json::is_number(text);
  for (const fields::Type type : {fields::Type::integer, fields::Type::floating, fields::Type::decimal}) {
    for (const char mark : {'\0', '.', ','}) {
      const fields::Field field{.type = type, .decimal_mark = mark};
      const auto number = fields::to_number(field, json::Value::string(text, arena), text, arena);
      if (!number) continue;
      require(json::is_number(number->text()));
      if (is_token && mark == 0) require(json::Decimal(number->text()) == json::Decimal(text));
    }
  }
  if (!is_token || !json::is_number(input)) return;
  const json::Decimal left(text);
  const json::Decimal right(input);
  require((left == right) == (left.normal_form() == right.normal_form()));
  const auto near_left = json::to_double(text);
  const auto near_right = json::to_double(input);
  if (near_left && near_right && *near_left < *near_right) require(left < right);
}

void fuzz_times(std::string_view input) {
  Arena arena;
  const std::string_view text = arena.copy(take_line(input));
  if (const auto time = parse_iso_time(text); time && time->instant().in_years_1_to_9999())
    require(parse_iso_time(format_utc(time->instant())).value().instant() == time->instant());
  if (!is_utf8(text)) return;
  for (const fields::Type type : {fields::Type::timestamp, fields::Type::date}) {
    fields::Field field{.type = type};
    if (fields::is_time_format(input)) field.formats.emplace_back(input);
    const auto time = fields::to_time(field, json::Value::string(text, arena), text, arena);
    require(!time || parse_iso_time(time->text()).has_value());
  }
}

void fuzz_text(std::string_view bytes) {
  require(base64_decode(base64_encode(bytes)) == bytes);
  if (const auto decoded = base64_decode(bytes)) require(decoded->size() <= bytes.size());
  require(is_text(to_text(bytes)) && is_text(printable(bytes)) && !printable(bytes).contains('\x1B'));
  require(is_text(mask_values(to_text(bytes))) && is_text(shorten(to_text(bytes), bytes.size() / 2)));
}

void fuzz_url(std::string_view text) {
  require(http::percent_decode(http::percent_encode(text)) == text);
  require(http::percent_decode(text).size() <= text.size());
  Problems problems;
  Workshop workshop{problems};
  const Setting setting{.kind = Setting::Kind::scalar, .text = std::string(text)};
  const auto url = http::TextTemplate::of_url(setting, workshop);
  if (!problems.list().empty()) return;
  // No record can choose the host.
  const std::string one = url.sample("a");
  const std::string other = url.sample("b");
  require(http::split_url(one).value().host == http::split_url(other).value().host);
  require(http::is_loopback(one) == http::is_loopback(other) && http::fits_header(one));
}

void fuzz_postgres_value(std::string_view text) {
  pgsink::Speller speller(/*allows_rounding=*/false);
  const auto value = speller.parser().parse(speller.arena().copy(text), speller.arena());
  if (!value || value->is(json::Kind::null)) return;
  using Kind = pgsink::Type::Kind;
  for (int kind = 0; kind <= std::to_underlying(Kind::timestamp_with_zone); ++kind) {
    for (const bool is_array : {false, true}) {
      const pgsink::Type type{.kind = static_cast<Kind>(kind), .is_array = is_array, .scale = 2};
      const auto spelling = speller.spell(*value, type);
      if (!spelling) continue;
      require(is_text(*spelling));
      pgsink::looks_wrong(*spelling, type);
    }
  }
}

}  // namespace

std::vector<Target> value_targets() {
  return {
      {"rule",
       fuzz_rule,
       {"x.l.map(e, string(e)).filter(e, e.matches('^[0-9]'))", "x.?m.a.orValue({'k': x.i / 2.0})",
        "timestamp('2024-01-31T08:00:00Z') + duration('1h30m')", "'%s %.2f'.format([x.s, x.d]).split(' ')[0]"}},
      {"json",
       fuzz_json,
       {R"({"a":[1,-0.5e+3,true,null,{"b":"\u00e9\ud83d\ude00\n"}],"a":{} })", "123456789012345678901234567890",
        "[tru]", "[[[]]]", R"({"a":[{"b":1}]})", "\"\\ud800\""}},
      {"numbers", fuzz_numbers, {"1.50e2\n150", "-0.001\n1e-400", "1,234.5\n0", " +12 \n9223372036854775808"}},
      {"times",
       fuzz_times,
       {"2024-02-29T23:59:59.123456789+01:00", "2024-01-31 08:30 UTC", "31/01/2024 08:00 +0100\n%d/%m/%Y %H:%M %z",
        "-1706688000123.5\nunix_ms"}},
      {"text", fuzz_text, {"aGVsbG8=", "`a@b` \"x\" 12 \xFF\xE2\x82\xAC\x1B\0"s}},
      {"url",
       fuzz_url,
       {"https://u:p@host.example:8/a%2F/{{ record.id }}?q={{ {'a': '}}'}.a }}", "http://[::1]/", "http://127.0.0.1"}},
      {"postgres_value",
       fuzz_postgres_value,
       {R"([["a\"b",null],[1.25e1,true]])", R"("2024-01-31T08:00:00.125+01:00")", R"("2024-01-31T08:00")", R"("aGk=")",
        "1e400", R"({"a":1})"}},
  };
}

}  // namespace bycatch::fuzz
