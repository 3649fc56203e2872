#pragma once

#include "connectors/gcp/storage/address.hpp"
#include "connectors/gcp/storage/output_state.hpp"
#include "io/object_store.hpp"

namespace bycatch::gcp::storage {

/// The names of one sink's objects and parts, and what it does to them in the bucket. Thread-safe.
class OutputObjects {
 public:
  OutputObjects(const Address& address, std::string pipeline_name);

  std::string name_of(std::int64_t number) const;
  std::string part_name(const OutputState& state, std::int64_t serial) const;
  /// Those that are in the bucket, from this one on.
  std::vector<std::int64_t> numbers_from(std::int64_t number) const;
  /// The parts of this opening and of earlier ones. A later one's are left alone, since this run may be the stale one.
  std::vector<std::string> parts_up_to(const OutputState& state) const;

  void add_part(const std::string& name, const Blob& bytes) const;
  std::string loss_of(const Draft& draft) const;
  void join_parts(const std::string& name, const std::vector<std::string>& parts) const;
  /// Gives a committed draft its name, and removes its parts. It may be repeated. Returns false if neither the parts
  /// nor the object are there.
  bool publish(const Draft& draft) const;
  void remove(const std::vector<std::string>& names) const;
  [[noreturn]] void refuse_taken(const std::string& name) const;

 private:
  std::string parts_prefix(const OutputState& state) const;

  std::shared_ptr<ObjectStore> objects_;
  std::string pipeline_name_;
  std::string folder_;
  std::string stem_;
  std::string extension_;
};

}  // namespace bycatch::gcp::storage
