#pragma once

#include <bycatch/sink.hpp>

namespace bycatch::gcp::bigquery {

struct Options {
  std::string project;
  std::string dataset;
  std::string table;
  std::string emulator{};
  std::string rest_emulator{};
  bool drops_other_fields = false;
  bool allows_rounding = false;
  /// Of a sink for dead letters, which creates its table.
  std::vector<std::string> letter_columns{};

  std::string shown() const { return project + "." + dataset + "." + table; }
};

std::shared_ptr<Sink> make_sink(Options options);

}  // namespace bycatch::gcp::bigquery
