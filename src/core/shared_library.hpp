#pragma once

#include <string>

namespace bycatch {

/// A library that is loaded when it is first used. Linking each connector's, with all that those need in turn, would
/// slow the start of every command.
class SharedLibrary {
 public:
  /// Both are fatal errors if what they look for is missing. `need` says what it is for: "Kafka needs librdkafka".
  SharedLibrary(const char* file, std::string need);
  void* find(const char* symbol) const;

 private:
  void* handle_;
  std::string need_;
};

}  // namespace bycatch

/// The C function of that name, from the library.
#define BYCATCH_FROM(library, function)                                                           \
  ([] {                                                                                           \
    static const auto found = reinterpret_cast<decltype(&(function))>((library).find(#function)); \
    return found;                                                                                 \
  }())
