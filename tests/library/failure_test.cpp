#include <bycatch/bycatch.hpp>

#include "support/folder.hpp"

#include <gmock/gmock.h>

#include <ranges>

namespace bycatch {
namespace {

using namespace std::string_literals;
using test::member;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

template <class F>
Failure failure_of(const F& function) {
  return from(std::vector{"in\xFF"s}).map("step", function).collect({.retry = {.attempts = 1}}).failures.at(0);
}

template <class Thrown>
Failure failure_from_throwing(const Thrown& thrown) {
  return failure_of([=](const std::string&) -> int { throw Thrown(thrown); });
}

std::vector<std::string> split_at_commas(const std::string& text) {
  std::vector<std::string> parts;
  for (const auto part : std::views::split(text, ',')) parts.emplace_back(part.begin(), part.end());
  return parts;
}

TEST(Failure, HasTheInputAndTheOrigin) {
  const auto before = std::chrono::system_clock::now() - std::chrono::milliseconds(1);
  const auto [outputs, failures] =
      from(std::vector{"real,bad"s})
          .map("upper",
               [](std::string text) {
                 std::ranges::transform(text, text.begin(), ::toupper);
                 return text;
               })
          .flat_map("split", split_at_commas)
          .map("validate",
               [](const std::string& word) { return word != "BAD" ? word : throw std::invalid_argument("no good"); })
          .collect();
  EXPECT_THAT(outputs, ElementsAre("REAL"));
  const Failure& failure = failures.at(0);
  EXPECT_EQ(failure.input_bytes(), "BAD");
  EXPECT_EQ(failure.origin_bytes(), "real,bad");
  EXPECT_TRUE(failure.failed_at() >= before && failure.failed_at() <= std::chrono::system_clock::now());

  const std::string row = failure.to_asgarde_json();
  EXPECT_THAT(Json::parse(row)->keys(), ElementsAre("pipeline_step", "input_element", "origin_element",
                                                    "exception_type", "exception_message", "stack_trace", "timestamp"));
  EXPECT_THAT(
      row,
      testing::StartsWith(
          R"({"pipeline_step":"validate","input_element":"BAD","origin_element":"real,bad","exception_type":"std::invalid_argument","exception_message":"no good")"));
  EXPECT_EQ(member(failure.to_bad_record().to_json(), "record.humanReadableJsonRecord"), R"("real,bad")");
}

/// With debug information, a lambda is known by its file and line, and not by the function that holds it.
auto shows_frame(const char* function) { return testing::AnyOf(HasSubstr(function), HasSubstr("failure_test.cpp:")); }

TEST(Failure, BecomesBeamsBadRecordWithItsBytes) {
  const std::string bad = failure_from_throwing(std::runtime_error("boom")).to_bad_record().to_json();
  EXPECT_EQ(member(bad, "record.encodedRecord"), "aW7/");
  EXPECT_EQ(member(bad, "record.coder"), "ByteArrayCoder");
  EXPECT_EQ(member(bad, "failure.exception"), "std::runtime_error: boom");
  EXPECT_EQ(member(bad, "failure.description"), "step");
  EXPECT_THAT(member(bad, "failure.exceptionStacktrace"), shows_frame("failure_from_throwing"));
}

TEST(Failure, TracesAThrowInsideAnotherLibrary) {
  const Failure failure = failure_of([](const std::string& text) { return std::stoi(text); });
  EXPECT_THAT(failure.stack_trace(), testing::StartsWith("std::__throw_invalid_argument"));
  EXPECT_THAT(failure.stack_trace(), shows_frame("TracesAThrowInsideAnotherLibrary"));
  EXPECT_THAT(failure.stack_trace(), testing::Not(HasSubstr("testing::")));
}

struct Silent : std::exception {
  const char* what() const noexcept override { return nullptr; }
};

TEST(Failure, AnythingMayBeThrown) {
  EXPECT_EQ(failure_from_throwing(7).type(), "int");
  EXPECT_EQ(failure_from_throwing(+"text").message(), "text");
  EXPECT_EQ(failure_from_throwing("a\xFF"s).message(), R"(a\xFF)");
  EXPECT_EQ(failure_from_throwing(Silent()).message(), "(no message)");
  EXPECT_EQ(failure_from_throwing(std::out_of_range("")).category(), Category::validation);
  EXPECT_EQ(failure_from_throwing(std::runtime_error("timeout")).reason(), "failed");
  EXPECT_EQ(failure_from_throwing(std::system_error(std::make_error_code(std::errc::timed_out))).reason(),
            "max_retries_exceeded");
  EXPECT_THROW(failure_from_throwing(std::system_error(std::make_error_code(std::errc::no_space_on_device))),
               Exception);
}

struct Refused : std::runtime_error {
  using std::runtime_error::runtime_error;
};
struct RefusedRudely : Refused {
  using Refused::Refused;
};
enum class Code : std::uint8_t { stale = 4 };

TEST(Failure, UsersChooseCategoriesByType) {
  const auto step = [](int n) -> std::expected<int, Code> {
    return n == 0 ? throw RefusedRudely("no") : std::unexpected(Code::stale);
  };
  const auto failures = from(std::vector{0, 1})
                            .map("step", step)
                            .categorize<Refused>(Category::validation)
                            .categorize<Code>(Category::poison)
                            .collect()
                            .failures;
  EXPECT_EQ(failures.at(0).category(), Category::validation);
  EXPECT_EQ(failures.at(1).category(), Category::poison);
  EXPECT_THAT(failures.at(1).message(), HasSubstr("Code(4)"));
  EXPECT_EQ(
      failure_of([](const std::string&) { return std::expected<int, std::string>(std::unexpect, "why"); }).message(),
      "why");
}

TEST(Failure, AReturnedExceptionIsClassifiedAsAThrownOne) {
  const auto returning = []<class E>(const E& error) {
    return failure_of([=](const std::string&) { return std::expected<int, E>(std::unexpect, error); });
  };
  EXPECT_EQ(returning(std::system_error(std::make_error_code(std::errc::timed_out))).reason(), "max_retries_exceeded");
  EXPECT_THROW(returning(std::make_exception_ptr(std::bad_alloc())), Exception);
  EXPECT_THAT([&] { returning(Error{.category = Category::fatal, .message = "down"}); },
              ThrowsMessage<Exception>(testing::StrEq("step: down")));
}

TEST(Failure, ShowsPairsAndRanges) {
  const auto refuse = [](const auto&) -> Result<int> { return invalid("no"); };
  EXPECT_EQ(
      from(std::map<std::string, std::vector<int>>{{"a", {1, 2}}}).map("step", refuse).collect().failures.at(0).input(),
      "(a, [1, 2])");
}

struct Opaque {
  int n;
};

TEST(Failure, ElementsAreFormattedOnlyWhenTheyFail) {
  int calls = 0;
  const auto check = [](const Opaque& value) { return value.n < 2 ? value : throw std::domain_error("large"); };
  const auto format = [&](const Opaque& value) {
    return ++calls, value.n == 2 ? "two" : throw std::logic_error("cannot");
  };
  const auto opaque = from(std::vector<Opaque>{{0}, {1}, {2}, {3}});
  const auto failures = opaque.formatted_by(format).map("check", check).collect().failures;
  EXPECT_EQ(calls, 2);
  EXPECT_EQ(failures.at(0).input(), "two");
  EXPECT_EQ(failures.at(0).origin_bytes(), std::nullopt);
  EXPECT_EQ(failures.at(1).origin(), "(could not be formatted: std::logic_error)");
  EXPECT_THAT(opaque.map("check", check).collect().failures.at(0).input(), HasSubstr("Opaque>"));
}

TEST(ErrorHandler, MustBeClosedExactlyOnce) {
  const auto composer = from(std::vector{"x"s}).map("parse", Json::parse);
  ErrorHandler handler;
  const auto attached = composer.report_to(handler);
  attached.collect();
  attached.collect();
  EXPECT_THAT([&] { handler.failures(); }, ThrowsMessage<Exception>(HasSubstr("before reading")));
  handler.close();
  EXPECT_EQ(handler.failures().size(), 2);
  EXPECT_THAT([&] { handler.close(); }, ThrowsMessage<Exception>(HasSubstr("closed already")));
  EXPECT_THAT([&] { return composer.report_to(handler); }, ThrowsMessage<Exception>(HasSubstr("is closed")));
  EXPECT_THAT([&] { attached.collect(); }, ThrowsMessage<Exception>(HasSubstr("is closed")));
  EXPECT_THAT([] { const ErrorHandler forgotten; }, ThrowsMessage<Exception>(HasSubstr("left open")));
}

TEST(Json, ReadsAndBuildsValues) {
  const Json json = *Json::parse(R"({"id": 123456789012345678901, "tags": ["a\n", 2.0], "gone": null})");
  EXPECT_EQ(json.at("tags").elements().at(0).as_string(), "a\n");
  EXPECT_EQ(json.at("tags").elements().at(1).as_int(), 2);
  EXPECT_FALSE(json.find("gone"));
  EXPECT_THAT([&] { json.at("id").as_int(); }, ThrowsMessage<Exception>(HasSubstr("id: must be a whole number")));
  EXPECT_EQ(json.without("tags").with("gone", Json::array({true, 1.5, "\""})).text(),
            R"({"id":123456789012345678901,"gone":[true,1.5,"\""]})");
  EXPECT_THROW(Json{std::numeric_limits<double>::infinity()}, Exception);
}

TEST(Json, ALongLineOfChangesKeepsOnlyTheLast) {
  Json json = Json::object();
  for (int n = 0; n < 300'000; ++n) json = json.with("n", n);
  EXPECT_EQ(json.text(), R"({"n":299999})");
}

TEST(Json, BuiltValuesHaveTheDepthLimitOfParsedOnes) {
  const auto nested = [](int depth) {
    Json json = *Json::parse(R"({"a":[[]]})");
    for (int level = 3; level < depth; ++level)
      json = level % 2 == 0 ? Json::array({json}) : Json::object({{"a", json}});
    return Json::object({{"a", json}});
  };
  const auto [outputs, failures] = from(std::vector{nested(511), nested(512)}).steps("- remove: [b]").collect();
  ASSERT_EQ(outputs.size(), 1);
  EXPECT_EQ(outputs[0].text(), nested(511).text());
  ASSERT_EQ(failures.size(), 1);
  EXPECT_THAT(failures[0].to_json(), HasSubstr("nested more than 512 levels deep"));
  Json deepest = *Json::parse("[]");
  EXPECT_THAT(
      [&] {
        for (;;) deepest = Json::array({deepest});
      },
      ThrowsMessage<Exception>(HasSubstr("more than 4096 levels")));
}

}  // namespace
}  // namespace bycatch
