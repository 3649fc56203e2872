#include "store/bucket/journal.hpp"

#include "store/sql/schema.hpp"

#include <fmt/format.h>

#include <bit>
#include <cstring>
#include <deque>
#include <utility>

namespace bycatch::bucket {
namespace {

using ValueType = sql::Statement::Type;

static_assert(std::endian::native == std::endian::little);
/// In the order of `ValueType`.
constexpr std::string_view type_letters = "itbm";

std::string journal_header() { return fmt::format("bycatch journal, format {}\n", sql::format_version); }

class JournalInput {
 public:
  JournalInput(ObjectStore& objects, const ObjectInfo& journal) : objects_(objects), journal_(journal) {}

  bool has_more() const { return offset_ < journal_.size; }
  std::string take(std::uint64_t count) {
    if (count > journal_.size - offset_) refuse();
    std::string bytes;
    while (bytes.size() < count) {
      if (unread_.empty()) unread_ = piece_ = objects_.read(journal_, offset_, ObjectStore::piece_bytes);
      const std::string_view front = unread_.substr(0, count - bytes.size());
      bytes += front;
      unread_.remove_prefix(front.size());
      offset_ += front.size();
    }
    return bytes;
  }
  std::uint64_t take_number() {
    std::uint64_t number = 0;
    std::memcpy(&number, take(sizeof number).data(), sizeof number);
    return number;
  }
  [[noreturn]] void refuse() const {
    fatal("damaged_state", fmt::format("{} is damaged, or is from a newer Bycatch", objects_.url_of(journal_.name)));
  }

 private:
  ObjectStore& objects_;
  const ObjectInfo& journal_;
  std::uint64_t offset_ = 0;
  std::string piece_;
  std::string_view unread_;
};

}  // namespace

Journal::Journal(FileSystem& files, const std::string& directory) : bytes_(files, directory) {
  bytes_.append(journal_header());
}

void Journal::add(std::string_view statement, std::span<const BoundValue> values) {
  auto known = indexes_.find(statement);
  if (known == indexes_.end()) {
    known = indexes_.emplace(statement, indexes_.size()).first;
    put('s', statement);
  }
  put('u', known->second);
  for (const BoundValue& value : values) {
    const char letter = value.type ? type_letters[std::to_underlying(*value.type)] : 'n';
    letter == 'i' || letter == 'n' ? put(letter, value.number) : put(letter, value.bytes);
  }
  put('r', 0);
}

void Journal::put(char letter, std::uint64_t number) {
  std::array<char, 1 + sizeof number> item{letter};
  std::memcpy(&item[1], &number, sizeof number);
  bytes_.append({item.data(), item.size()});
}

void Journal::put(char letter, std::string_view text) {
  put(letter, text.size());
  bytes_.append(text);
}

void run_journal(ObjectStore& objects, const ObjectInfo& journal,
                 const std::function<sql::Statement&(std::string_view)>& prepare) {
  JournalInput input(objects, journal);
  if (input.take(journal_header().size()) != journal_header()) input.refuse();
  std::vector<sql::Statement*> statements;
  while (input.has_more()) {
    char letter = input.take(1)[0];
    std::uint64_t number = input.take_number();
    if (letter == 's') {
      statements.push_back(&prepare(input.take(number)));
      continue;
    }
    if (letter != 'u' || number >= statements.size()) input.refuse();
    sql::Statement& statement = *statements[number];
    std::deque<std::string> texts;
    sql::Query use(statement);
    for (int parameter = 1; letter != 'r'; ++parameter) {
      letter = input.take(1)[0];
      number = input.take_number();
      if (letter == 'i') {
        statement.bind(parameter, static_cast<std::int64_t>(number));
      } else if (const std::size_t type = type_letters.find(letter); type != std::string_view::npos) {
        statement.bind(parameter, static_cast<ValueType>(type), texts.emplace_back(input.take(number)));
      } else if (letter != 'n' && letter != 'r') {
        input.refuse();
      }
    }
    use.run();
  }
}

}  // namespace bycatch::bucket
