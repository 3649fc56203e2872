#pragma once

// A journal is a list of SQL statements with their values. Run on the same rows, it leaves the same rows.
//
// After its header, each item is a letter and a number of 8 bytes, lowest first. For `s`, `t`, `b` and `m` the number
// counts the bytes that follow.
//   s  a statement, which gets the next index     i  an integer    t  text    b  bytes    m  text, if it is UTF-8
//   u  the statement of this index is used next   n  null          r  run it with the values since `u`

#include "io/object_store.hpp"
#include "io/scratch.hpp"
#include "store/sql/database.hpp"

#include <vector>

namespace bycatch::bucket {

struct BoundValue {
  std::optional<sql::Statement::Type> type{};  ///< None for null.
  std::int64_t number = 0;
  std::string_view bytes{};
};

class Journal {
 public:
  Journal(FileSystem& files, const std::string& directory);

  void add(std::string_view statement, std::span<const BoundValue> values);
  const Blob& bytes() const { return bytes_; }

 private:
  void put(char letter, std::uint64_t number);
  void put(char letter, std::string_view text);

  Scratch bytes_;
  std::map<std::string, std::size_t, std::less<>> indexes_;
};

/// Reads a stored journal piece by piece, and runs it.
void run_journal(ObjectStore& objects, const ObjectInfo& journal,
                 const std::function<sql::Statement&(std::string_view)>& prepare);

}  // namespace bycatch::bucket
