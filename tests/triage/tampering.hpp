#pragma once

#include "store/state_folder.hpp"
#include "triage/letters.hpp"

namespace bycatch::test {

/// For tests that change the store behind Bycatch's back.
class TamperingTest : public TriageTest {
 protected:
  void change_store(const std::string& statement) const {
    FileSystem files;
    StateFolder(files, {path(".bycatch/deals"), store_url, "deals"}).connect()->execute(statement);
  }
};

}  // namespace bycatch::test
