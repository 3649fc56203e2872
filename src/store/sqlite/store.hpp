#pragma once

#include "store/sql/store.hpp"
#include "store/sqlite/database.hpp"

namespace bycatch::sqlite {

/// The default store: one SQLite file, synced at every commit. Others may read it while a run writes.
class SqliteStore final : public sql::SqlStore {
 public:
  /// The file must exist. If it is empty, it becomes the store of this pipeline.
  static std::unique_ptr<SqliteStore> open_to_write(const std::string& path, std::string_view name, Clock& clock);
  /// Null if the file is still empty.
  static std::unique_ptr<SqliteStore> open_to_read(const std::string& path);

  void commit(Epoch& epoch) override;
  void prepare(const Epoch& epoch) override;
  std::optional<Epoch> prepared() override;
  void abandon_prepared() override;

 private:
  explicit SqliteStore(const std::string& path);

  std::string version() override;
  std::string_view select_prepared() const override {
    return "SELECT prepared FROM pipeline WHERE prepared IS NOT NULL";
  }
  void clear_prepared();

  Database database_;
};

}  // namespace bycatch::sqlite
