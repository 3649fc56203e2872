#include "config/document.hpp"
#include "core/calendar.hpp"
#include "json/writer.hpp"
#include "steps/fields/checker.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

namespace bycatch::steps::fields {
namespace {

using testing::HasSubstr;

/// The clean record, or `! ` and the error's message.
std::string clean(const std::string& step_yaml, const std::string& record, Error* error = nullptr) {
  Problems problems;
  Workshop workshop{problems};
  Setting step = config::parse_yaml(step_yaml, problems);
  validate(step, {.type = Option::Type::object, .keys = options()}, problems);
  const auto schema = build_schema(step, workshop);
  if (!problems.list().empty()) return "bad step: " + problems.list()[0].message;

  Arena arena;
  json::Value value = json::Parser().parse(arena.copy(record), arena).value();
  Checker checker({});
  checker.begin(arena, Time(std::chrono::seconds(1'700'000'000)));
  if (checker.check(schema->record, value)) return json::to_string(value);
  const Error found = checker.take_error();
  if (error != nullptr) *error = found;
  return "! " + found.message;
}

/// Each case is a JSON value and what it becomes, or `!` and a part of the message.
void expect(const std::string& field, std::initializer_list<std::pair<std::string, std::string>> cases) {
  for (const auto& [value, wanted] : cases) {
    const std::string result = clean("fields: {a: " + field + "}", "{\"a\":" + value + "}");
    if (wanted.starts_with('!')) {
      EXPECT_THAT(result, testing::AllOf(testing::StartsWith("! a"), HasSubstr(wanted.substr(1)))) << field << value;
    } else {
      EXPECT_EQ(result, "{\"a\":" + wanted + "}") << field << value;
    }
  }
}

TEST(Fields, Strings) {
  expect("string", {{"7", R"("7")"},
                    {"1.50", R"("1.50")"},
                    {"true", R"("true")"},
                    {R"("\u00e9")", R"("\u00e9")"},
                    {"[]", "!must be a string"},
                    {"null", "null"}});
}

TEST(Fields, Ints) {
  expect("int", {{"123456789012345678901234567890", "123456789012345678901234567890"},
                 {"2.0", "2"},
                 {"1e3", "1000"},
                 {R"(" +007 ")", "7"},
                 {R"("12.00")", "12"},
                 {"1.5", "!fraction"},
                 {"true", "!must be an int"},
                 {R"("NaN")", "!must be an int"},
                 {R"("")", "!must be an int"},
                 {R"("0x10")", "!must be an int"},
                 {"1e999999", "!too large"},
                 {R"("1.000")", "!decimal_mark"},
                 {R"("1,000")", "!decimal_mark"}});
}

TEST(Fields, FloatsAndDecimals) {
  expect("float", {{R"("12.5")", "12.5"},
                   {"150", "150"},
                   {"0.10", "0.10"},
                   {R"(".5")", "0.5"},
                   {R"("NaN")", "!float"},
                   {R"("inf")", "!float"},
                   {"false", "!float"},
                   {R"("-")", "!float"},
                   {"1e999", "!out of range"},
                   {R"("12,5")", "!decimal_mark"}});
  expect("decimal", {{"1e999", "1e999"}, {R"("0.1000000000000000000001")", "0.1000000000000000000001"}});
  expect("{type: decimal, decimal_mark: ','}",
         {{R"("1.234,50")", "1234.50"}, {R"("-1 234")", "-1234"}, {"1.5", "1.5"}, {R"("1.5")", "!does not agree"}});
  expect("{type: int, decimal_mark: '.'}",
         {{R"("1,234,567")", "1234567"}, {R"("1.000")", "1"}, {R"("1,23")", "!does not agree"}});
}

TEST(Fields, Bools) {
  expect("bool",
         {{R"("TRUE")", "true"}, {R"("no")", "false"}, {"0", "false"}, {"2", "!bool"}, {R"("maybe")", "!bool"}});
}

TEST(Fields, Timestamps) {
  expect("timestamp", {{R"("2024-02-29T23:30:00.123456789012Z")", R"("2024-02-29T23:30:00.123456789012Z")"},
                       {R"("2024-01-01 00:30:00.50+01:00")", R"("2023-12-31T23:30:00.50Z")"},
                       {R"("2024-01-31")", R"("2024-01-31T00:00:00Z")"},
                       {R"("2024/01/31 08:30")", R"("2024-01-31T08:30:00Z")"},
                       {R"("Wed, 31 Jan 2024 08:30:00 +0100")", R"("2024-01-31T07:30:00Z")"},
                       {R"("2023-02-29T00:00:00Z")", "!no such day"},
                       {R"("01/02/2024")", "!day or the month"},
                       {R"("01/02/24")", "!day or the month"},
                       {"1700000000", "!unix"}});
  expect("{type: timestamp, timezone: Europe/Paris, format: '%d/%m/%Y %H:%M'}",
         {{R"("01/07/2024 12:00")", R"("2024-07-01T10:00:00Z")"},
          {R"("2024-07-01T12:00:00Z")", R"("2024-07-01T12:00:00Z")"},
          {R"("27/10/2024 02:30")", "!came twice or never"},
          {R"("01/07/24 12:00")", "!does not fit"},
          {R"("31/04/2024 12:00")", "!does not fit"}});
  expect("{type: timestamp, timezone: America/New_York}",
         {{R"("9999-12-31 18:59:59")", R"("9999-12-31T23:59:59Z")"}, {R"("9999-12-31 19:00:00")", "!out of range"}});
  expect("{type: date, timezone: Etc/GMT-1}", {{R"("9999-12-31T23:00:00Z")", "!out of range"}});
  expect("{type: timestamp, format: unix_ms}",
         {{"1700000000250", R"("2023-11-14T22:13:20.25Z")"}, {"-1250", R"("1969-12-31T23:59:58.75Z")"}});
  expect("{type: timestamp, format: unix}", {{"1700000000250", "!timestamp"}});
}

TEST(Fields, Dates) {
  expect("date", {{R"("Jan 5, 2024")", R"("2024-01-05")"},
                  {R"("2024-01-05T00:00:00")", R"("2024-01-05")"},
                  {R"("2024-01-05T10:00:00Z")", "!would be lost"}});
  expect("{type: date, format: ['%d/%m/%Y', '%m/%d/%Y']}",
         {{R"("13/01/2024")", R"("2024-01-13")"}, {R"("02/01/2024")", "!read it differently"}});
  expect("{type: date, timezone: America/New_York}",
         {{R"("2024-01-31T05:00:00Z")", R"("2024-01-31")"}, {R"("2024-01-31T00:00:00Z")", "!would be lost"}});
  expect("{type: date, format: '%Y%m%d'}", {{"20240131", R"("2024-01-31")"}});
}

TEST(Fields, RequiredAndDefaults) {
  expect("{required: true}", {{"0", "0"}, {"false", "false"}, {R"("")", "!empty"}, {"null", "!null"}});
  expect("{type: string, default: 1.10}", {{"null", R"("1.10")"}, {R"("")", R"("")"}});
  expect("{type: timestamp, default: now}", {{"null", R"("2023-11-14T22:13:20.000000Z")"}});
  expect("{type: array, default: [1, a]}", {{"null", R"([1,"a"])"}});
  EXPECT_EQ(clean("fields: {a: int}", "{}"), "{}");
}

TEST(Fields, Rules) {
  expect("{type: int, max: 9007199254740992}",
         {{"9007199254740993", "!at most 9007199254740992, found 9007199254740993"}});
  expect("{type: float, min: 0}", {{"-0.0", "-0.0"}, {"-1e-300", "!at least 0"}});
  expect("{type: string, max: 2}", {{R"("éé")", R"("éé")"}, {R"("abc")", "!length"}});
  expect("{type: timestamp, min: 2024-01-01}", {{R"("2024-01-01T00:30:00+01:00")", "!at least"}});
  expect("{type: float, enum: [1, 2.5]}", {{"1.0", "1.0"}, {"25", "!one of 1, 2.5"}});
  expect("{type: string, enum: [é, no]}",
         {{R"("\u00e9")", R"("\u00e9")"}, {R"("no")", R"("no")"}, {R"("No")", "!one of"}});
  expect("{type: string, pattern: '[A-Z]{2}'}", {{R"("FR")", R"("FR")"}, {R"("FRA")", "!pattern"}});
  expect("{type: string, pattern: '^D-'}", {{R"("D-1")", R"("D-1")"}, {R"("xD-1")", "!pattern"}});
}

TEST(Fields, OtherFields) {
  const std::string record = R"({"x":[1, 2],"b":"2","a":1})";
  EXPECT_EQ(clean("fields: {a: int, b: int, c: {default: 3}}", record), R"({"x":[1, 2],"b":2,"a":1,"c":3})");
  EXPECT_EQ(clean("{fields: {a: int, b: int}, other_fields: drop}", record), R"({"a":1,"b":2})");
  EXPECT_EQ(clean("{fields: {a: int, b: int}, other_fields: reject}", record),
            "! has fields that are not declared, found `x`");
}

TEST(Fields, AliasesAndLetterCase) {
  const std::string step = "fields: {deal_id: {aliases: [ref], default: 0}}";
  EXPECT_EQ(clean(step, R"({"ref":1})"), R"({"deal_id":1})");
  EXPECT_EQ(clean(step, R"({"ref":1,"deal_id":2})"), R"({"ref":1,"deal_id":2})");
  EXPECT_EQ(clean(step, R"({"deal_id":null,"ref":1})"), R"({"deal_id":1,"ref":1})");
  EXPECT_EQ(clean(step, R"({"Deal ID ":1})"), R"({"deal_id":1})");
  EXPECT_THAT(clean(step, R"({"DEAL_ID":1,"Deal_id":2})"), HasSubstr("two keys could be this field"));
}

TEST(Fields, WhatWasValidatedIsWhatIsWritten) {
  EXPECT_EQ(clean("fields: {a: {type: int, min: 0}}", R"({"a":-1,"a":1})"), R"({"a":1})");
}

TEST(Fields, AFailureNamesEveryBadFieldAndGroupsWithoutValues) {
  const std::string step =
      "fields: {id: {required: true}, owner: {fields: {n: int}}, items: {type: array, fields: {n: int}}}";
  EXPECT_EQ(clean(step, R"({"id":1,"owner":{"n":"1"},"items":[{"n":"2"}]})"),
            R"({"id":1,"owner":{"n":1},"items":[{"n":2}]})");
  Error error;
  EXPECT_EQ(
      clean(step, R"({"owner":{"n":"x"},"items":[{"n":1},{"n":"y"},{"n":"z"}]})", &error),
      R"(! id: required, but missing; owner.n: must be an int, found "x"; items[1].n: must be an int, found "y"; items[2].n: must be an int, found "z")");
  EXPECT_EQ(error.pattern, "id: required, but missing; owner.n: must be an int; items[].n: must be an int");
}

RC_GTEST_PROP(Fields, AnyOffsetGivesTheSameMoment, (std::int32_t seconds)) {
  const int minutes = *rc::gen::inRange(0, 14 * 60);
  std::string local = format_utc(std::int64_t{seconds} - minutes * 60L);
  local.pop_back();
  RC_ASSERT(
      clean("fields: {a: timestamp}", fmt::format(R"({{"a":"{}-{:02}:{:02}"}})", local, minutes / 60, minutes % 60)) ==
      fmt::format(R"({{"a":"{}"}})", format_utc(seconds)));
}

}  // namespace
}  // namespace bycatch::steps::fields
