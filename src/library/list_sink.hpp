#pragma once

#include <bycatch/detail/list_type.hpp>
#include <bycatch/sink.hpp>

namespace bycatch::detail {

/// A sink that appends to a vector, which must outlive it.
std::shared_ptr<Sink> list_sink(const ListType& type, void* list);

}  // namespace bycatch::detail
