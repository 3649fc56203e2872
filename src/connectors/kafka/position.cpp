#include "connectors/kafka/position.hpp"

#include <bycatch/error.hpp>

#include <fmt/format.h>

#include <sstream>

namespace bycatch::kafka {

Position Position::parse(const std::string& checkpoint) {
  Position position;
  if (!(std::istringstream(checkpoint) >> position.next >> position.first_partitions >> position.last_offset >>
        position.last_timestamp))
    fatal("damaged_state", "the checkpoint of a Kafka partition is damaged");
  return position;
}

std::string Position::text() const {
  return fmt::format("{} {} {} {}", next, first_partitions, last_offset, last_timestamp);
}

}  // namespace bycatch::kafka
