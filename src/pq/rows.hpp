#pragma once

#include "pq/library.hpp"

#include <memory>
#include <string_view>

namespace bycatch::pq {

/// The result of one statement. It outlives its connection.
class Rows {
 public:
  /// Takes it over. It may be null.
  explicit Rows(PGresult* result = nullptr) : result_(result, PQ(clear)) {}

  PGresult* handle() const { return result_.get(); }
  /// A null result counts as a fatal error.
  ExecStatusType status() const { return PQ(resultStatus)(handle()); }
  bool has_failed() const { return status() == PGRES_FATAL_ERROR || status() == PGRES_BAD_RESPONSE; }

  int count() const { return PQ(ntuples)(handle()); }
  int columns() const { return PQ(nfields)(handle()); }
  std::string_view name(int column) const { return PQ(fname)(handle(), column); }
  Oid type(int column) const { return PQ(ftype)(handle(), column); }

  bool is_null(int row, int column) const { return PQ(getisnull)(handle(), row, column) != 0; }
  std::string_view view(int row, int column) const {
    return {PQ(getvalue)(handle(), row, column), static_cast<std::size_t>(PQ(getlength)(handle(), row, column))};
  }

 private:
  std::unique_ptr<PGresult, void (*)(PGresult*)> result_;
};

}  // namespace bycatch::pq
