#include "support/deals.hpp"

namespace bycatch::test {
namespace {

TEST(Nightly, InitTakesASampleAsASpreadsheetSavesIt) {
  const Folder folder;
  folder.write("a.csv", "Orders\n\nid;name\n1;a\n2;M\xFCller\n3;c\n");
  EXPECT_THAT(folder.run("bycatch init p.yaml --from a.csv").err, HasSubstr("--skip-rows"));
  EXPECT_THAT(folder.run("bycatch init q.yaml --from a.csv --skip-rows 2").err, HasSubstr("left out 1 record"));
  folder.run("bycatch init p.yaml --from a.csv --skip-rows 2 --encoding windows-1252 && bycatch run p.yaml");
  EXPECT_THAT(folder.read("out/p.jsonl"), HasSubstr(R"({"id":2,"name":"Müller"})"));

  folder.write("b.csv", "id;name\n1;a\n2;b\n3;c\n");
  EXPECT_THAT(folder.run("bycatch try p.yaml --input b.csv").err, HasSubstr("its header was among them"));
}

TEST(Nightly, Utf8IsToldFromWindows1252) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"Nguyễn", "Nguyễn"}, {"Привет", "Привет"}, {"注文", "注文"}, {"\xC5", "Å"}, {"Gru\xDF\x93", "Gruß“"}};
  const Folder folder;
  folder.write("p.yaml", "{name: p, source: {file: {path: a.csv, encoding: windows-1252}}, sink: {file: o}}");
  for (const auto& [bytes, text] : cases) {
    folder.write("a.csv", "id,name\n1," + bytes);
    EXPECT_EQ(folder.run("bycatch try p.yaml").out, R"({"id":"1","name":")" + text + "\"}\n");
  }
}

TEST(Nightly, ARenamedOptionalColumnIsToldOf) {
  const Folder folder;
  folder.write("p.yaml",
               "name: p\nsource: {file: '*.csv'}\nsink: {file: out.jsonl}\n"
               "steps: [{fields: {id: int, amount: decimal}, other_fields: drop}]\n");
  folder.write("1.csv", "id,amount,note\n1,,a\n2,,b\n");
  EXPECT_EQ(folder.run("bycatch run p.yaml").err, "");
  folder.write("2.csv", "id,Amount EUR\n3,1.5\nx,2\n");
  EXPECT_THAT(folder.run("bycatch run p.yaml").err, HasSubstr("no record had `amount`"));
}

TEST(Nightly, InitProposesASpellingOnlyWhereOneFits) {
  const Folder folder;
  folder.write("a.csv",
               "zip;price;day;either;count;pieces;weight\n00501;1.234,50;31.01.2024;01/02/"
               "2024;1,234;2.500;2.500\n01234;7;02.03.2024;03/04/2024;5;12;0.125\n");
  EXPECT_EQ(
      folder.run("bycatch init p.yaml --from a.csv >&2 && bycatch try p.yaml --limit 1").out,
      R"({"zip":"00501","price":1234.50,"day":"2024-01-31","either":"01/02/2024","count":"1,234","pieces":"2.500","weight":2.500})"
      "\n");
  EXPECT_THAT(folder.read("p.yaml"),
              HasSubstr(R"(both `type: date, format: "%d/%m/%Y"` and `type: date, format: "%m/%d/%Y"`)"));
  EXPECT_THAT(folder.read("p.yaml"), HasSubstr(R"(both `type: float, decimal_mark: ","` and)"));
}

}  // namespace
}  // namespace bycatch::test
