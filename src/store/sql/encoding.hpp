#pragma once

// The parts of the store that are kept as JSON.

#include "engine/store.hpp"

namespace bycatch::sql {

/// All of an epoch but its failures.
std::string encode_epoch(const Epoch& epoch);
Epoch decode_epoch(std::string_view text);

Ledger decode_ledger(std::string_view text);

std::string decode_base64(std::string_view text);

/// The value of an enum that `name_of` gives this name.
template <class Enum>
Enum decode_name(std::string_view name, Enum last) {
  for (int value = 0; value <= std::to_underlying(last); ++value) {
    if (name_of(static_cast<Enum>(value)) == name) return static_cast<Enum>(value);
  }
  fatal("damaged_state", "the state is damaged: it holds an unknown name");
}

}  // namespace bycatch::sql
