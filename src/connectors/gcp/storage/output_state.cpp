#include "connectors/gcp/storage/output_state.hpp"

#include "connectors/file/encoder.hpp"
#include "connectors/gcp/storage/address.hpp"

#include <iomanip>
#include <sstream>

namespace bycatch::gcp::storage {
namespace {

constexpr std::string_view state_prefix = "gcs ";

}  // namespace

std::optional<OutputState> OutputState::parse(const std::string& text) {
  if (!text.starts_with(state_prefix)) return std::nullopt;
  std::istringstream in(text.substr(state_prefix.size()));
  OutputState state;
  std::size_t drafts = 0;
  in >> std::quoted(state.url) >> state.owner >> state.opening >> state.first >> state.next >> state.has_ended >>
      drafts;
  for (std::size_t parts = 0; drafts > 0 && in; --drafts) {
    Draft& draft = state.drafts.emplace_back();
    for (in >> draft.number >> parts; parts > 0 && in; --parts) in >> std::quoted(draft.parts.emplace_back());
  }
  const auto is_empty = [](const Draft& draft) { return draft.parts.empty(); };
  if (!in || !Address::parse(state.url) || std::ranges::any_of(state.drafts, is_empty))
    fatal("damaged_state", "what is stored about the output objects is damaged");
  state.columns = file::read_columns(in);
  return state;
}

std::string OutputState::to_string() const {
  std::ostringstream out;
  out << state_prefix << std::quoted(url) << ' ' << owner << ' ' << opening << ' ' << first << ' ' << next << ' '
      << has_ended << ' ' << drafts.size();
  for (const Draft& draft : drafts) {
    out << ' ' << draft.number << ' ' << draft.parts.size();
    for (const std::string& part : draft.parts) out << ' ' << std::quoted(part);
  }
  file::write_columns(out, columns);
  return out.str();
}

}  // namespace bycatch::gcp::storage
