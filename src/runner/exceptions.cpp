#include "runner/exceptions.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <any>
#include <memory>
#include <optional>
#include <stdexcept>
#include <system_error>
#include <variant>

namespace bycatch {
namespace {

template <class... Types>
bool is_any_of(const std::exception& exception) {
  return (... || (dynamic_cast<const Types*>(&exception) != nullptr));
}

Category category_of_exception(const std::exception& exception) {
  // A length read from a corrupt record is not a lack of memory.
  if (is_any_of<std::bad_array_new_length>(exception)) return Category::poison;
  if (is_any_of<std::bad_alloc>(exception)) return Category::fatal;
  if (const auto* system = dynamic_cast<const std::system_error*>(&exception)) return category_of(system->code());
  const bool bad_value = is_any_of<std::invalid_argument, std::domain_error, std::out_of_range, std::length_error,
                                   std::range_error, std::overflow_error, std::underflow_error,
                                   std::bad_optional_access, std::bad_variant_access, std::bad_any_cast>(exception);
  return bad_value ? Category::validation : Category::poison;
}

Error rethrow_and_describe() {
  const auto type = [] {
    const std::type_info* const info = abi::__cxa_current_exception_type();
    return info != nullptr ? demangle(info->name()) : "unknown";
  };
  const auto text = [](const char* what) { return what != nullptr ? what : "(no message)"; };
  try {
    throw;
  } catch (const Exception& exception) {
    return exception.error();
  } catch (const std::exception& exception) {
    return {category_of_exception(exception), type(), text(exception.what())};
  } catch (const std::string& message) {
    return {Category::poison, "std::string", message};
  } catch (const char* message) {
    return {Category::poison, "const char*", text(message)};
  } catch (...) {
    return {Category::poison, type(), "a value of type " + type() + " was thrown"};
  }
}

}  // namespace

std::string (*current_throw_site)() = nullptr;
std::string (*describe_stack)(const std::vector<void*>&) = nullptr;
constinit thread_local bool is_inside_steps = false;

Category category_of(std::error_code code) {
  using enum std::errc;
  const auto among = [&](std::initializer_list<std::errc> codes) {
    return std::ranges::any_of(codes, [&](std::errc other) { return code == other; });
  };
  if (among({timed_out, interrupted, resource_unavailable_try_again, device_or_resource_busy, broken_pipe,
             resource_deadlock_would_occur, connection_aborted, connection_reset, not_connected, network_reset})) {
    return Category::retryable;
  }
  if (among({connection_refused, host_unreachable, network_down, network_unreachable})) return Category::outage;
  if (among({not_enough_memory, no_space_on_device, too_many_files_open, too_many_files_open_in_system, io_error,
             permission_denied, read_only_file_system})) {
    return Category::fatal;
  }
  return among({invalid_argument, result_out_of_range, argument_out_of_domain}) ? Category::validation
                                                                                : Category::poison;
}

std::string demangle(const char* name) {
  const std::unique_ptr<char, void (*)(void*)> plain(abi::__cxa_demangle(name, nullptr, nullptr, nullptr), std::free);
  return plain ? plain.get() : name;
}

Error current_error() {
  Error error = rethrow_and_describe();
  if (error.trace.empty() && current_throw_site != nullptr) error.trace = current_throw_site();
  return error;
}

Error current_fatal_error() {
  Error error = current_error();
  error.category = Category::fatal;
  return error;
}

}  // namespace bycatch
