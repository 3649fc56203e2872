#pragma once

#include "io/file_system.hpp"

#include <bycatch/record.hpp>

namespace bycatch {

/// Bytes on their way to somewhere else: in memory while they are few, and then in a temporary file.
class Scratch final : public Blob {
 public:
  /// With no directory, it uses the system's.
  Scratch(FileSystem& files, std::string directory) : files_(files), directory_(std::move(directory)) {}

  void append(std::string_view bytes);
  std::uint64_t size() const override { return bytes_in_file_ + tail_.size(); }
  void read(const std::function<void(std::string_view)>& take) const override;

 private:
  FileSystem& files_;
  std::string directory_;
  std::unique_ptr<File> file_;
  std::uint64_t bytes_in_file_ = 0;
  std::string tail_;
};

}  // namespace bycatch
