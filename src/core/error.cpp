#include <bycatch/error.hpp>

namespace bycatch {

std::string_view name_of(Category category) {
  switch (category) {
    case Category::validation: return "validation";
    case Category::poison: return "poison";
    case Category::retryable: return "retryable";
    case Category::outage: return "outage";
    case Category::fatal: return "fatal";
  }
  std::unreachable();
}

void fatal(std::string type, std::string message) {
  throw Exception({.category = Category::fatal, .type = std::move(type), .message = std::move(message)});
}

}  // namespace bycatch
