#include "connectors/gcp/connector.hpp"

namespace bycatch::gcp {

void report_not_built(const Setting& connector, Problems& problems) {
  problems.add(connector.key_place, "`" + connector.key + "` is a Google Cloud connector, which this build lacks",
               how_to_build);
}

Option emulator_option() {
  return {"emulator", Option::Type::text,
          "HOST:PORT of a stand-in for the service, which gets no TLS and no credentials."};
}

}  // namespace bycatch::gcp
