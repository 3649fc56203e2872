#pragma once

// The loops that call users' functions. They are templates so that those calls are inlined; all else is in the runner.

#include <bycatch/detail/plan.hpp>

#include <system_error>

namespace bycatch {

namespace detail {

/// Whether a value is, or holds, a view of memory that it does not own.
template <class T>
inline constexpr bool is_view = std::ranges::enable_borrowed_range<T>;
template <template <class...> class Holder, class... Parts>
inline constexpr bool is_view<Holder<Parts...>> =
    std::ranges::enable_borrowed_range<Holder<Parts...>> || (... || is_view<std::remove_cv_t<Parts>>);

}  // namespace detail

/// Takes the outputs of one call of an `apply` step. They count only if the call returns without an error.
template <class T>
class Emitter {
 public:
  explicit Emitter(Batch& batch) : batch_(batch) {}

  void emit(T value) { add(std::move(value), std::nullopt); }
  /// To an output that the composer declares with `tag`. It goes through no later step.
  template <class U>
  void emit(const Tag<U>& tag, std::type_identity_t<U> value) {
    static_assert(!detail::is_view<U>, "bycatch: a tagged output must own its data");
    add(std::move(value), batch_.output_named(tag.name));
  }

 private:
  template <class U>
  void add(U value, std::optional<std::size_t> output) {
    batch_.emit(batch_.make<U>(std::move(value)), detail::value_type<U>, output);
  }

  Batch& batch_;
};

namespace detail {

/// How a function takes its input: as `const T&` where it can, so that a failure can still show the input.
template <class F, class T, class... Rest>
consteval auto argument_type() {
  if constexpr (std::invocable<F&, const T&, Rest...>) {
    return std::type_identity<const T&>();
  } else if constexpr (std::invocable<F&, T&&, Rest...>) {
    return std::type_identity<T&&>();
  } else {
    return std::type_identity<T&>();
  }
}
template <class F, class T, class... Rest>
using Argument = typename decltype(argument_type<F, T, Rest...>())::type;

template <class F, class T, class... Rest>
concept Takes = std::invocable<F&, Argument<F, T, Rest...>, Rest...>;

template <class R>
struct Unwrapped : std::false_type {
  using type = R;
};
template <class U, class E>
struct Unwrapped<std::expected<U, E>> : std::true_type {
  using type = U;
};

template <class F, class T, class... Rest>
using Returned = std::remove_cvref_t<std::invoke_result_t<F&, Argument<F, T, Rest...>, Rest...>>;
/// What a function gives when it succeeds.
template <class F, class T>
using Output = typename Unwrapped<Returned<F, T>>::type;

template <class R>
using ElementOf = std::iter_value_t<decltype(std::begin(std::declval<R&>()))>;

Error error_of_code(const std::error_code& code);

template <class E>
Error to_error(E&& error) {
  using Plain = std::remove_cvref_t<E>;
  if constexpr (std::same_as<Plain, Error>) {
    return std::forward<E>(error);
  } else if constexpr (std::same_as<Plain, std::exception_ptr>) {
    std::rethrow_exception(error);
  } else if constexpr (std::derived_from<Plain, std::exception>) {
    throw Plain(std::forward<E>(error));  // So that it is classified as a thrown one is.
  } else if constexpr (std::same_as<Plain, std::errc>) {
    return error_of_code(std::make_error_code(error));
  } else if constexpr (std::convertible_to<Plain, std::error_code>) {
    return error_of_code(error);
  } else if constexpr (std::convertible_to<Plain, std::string_view>) {
    return {Category::validation, "invalid", std::string(std::forward<E>(error))};
  } else {
    static const std::string type = type_name(typeid(Plain));
    return {Category::validation, type, describe<Plain>(&error)};
  }
}

/// `std::invoke`, but quicker to compile where a plain call will do.
template <class F, class... Arguments>
decltype(auto) call(F& function, Arguments&&... arguments) {
  if constexpr (std::is_member_pointer_v<F>) {
    return std::invoke(function, static_cast<Arguments&&>(arguments)...);
  } else {
    return function(static_cast<Arguments&&>(arguments)...);
  }
}

/// Calls `function` on the item, and then `succeed` with what it gave, unless that is an error.
template <class T, class F, class Succeed, class... Rest>
void attempt(Batch& batch, Item& item, F& function, Succeed succeed, Rest&... rest) {
  using Arg = Argument<F, T, Rest&...>;
  const auto call_with = [&](auto& input) {
    using R = Returned<F, T, Rest&...>;
    if constexpr (std::is_void_v<R>) {
      call(function, static_cast<Arg>(input), rest...);
      succeed();
    } else if constexpr (!Unwrapped<R>::value) {
      succeed(call(function, static_cast<Arg>(input), rest...));
    } else if (R result = call(function, static_cast<Arg>(input), rest...); !result) [[unlikely]] {
      batch.fail(item, to_error(std::move(result).error()));
    } else if constexpr (std::is_void_v<typename R::value_type>) {
      succeed();
    } else {
      succeed(*std::move(result));
    }
  };
  T& input = *static_cast<T*>(item.value);
  if constexpr (std::same_as<Arg, const T&>) {
    call_with(input);
  } else if constexpr (!is_move_only<T>) {
    T copy = input;
    call_with(copy);
  } else {
    batch.consume(item);
    call_with(input);
  }
}

struct Map {
  template <class T, class F>
  static void handle(Batch& batch, Item& item, F& function) {
    using U = Output<F, T>;
    if constexpr (std::same_as<Argument<F, T>, const T&> && !Unwrapped<Returned<F, T>>::value) {
      // Built in place, with no move.
      void* const place = batch.arena().allocate(sizeof(U), alignof(U));  // NOLINT(bugprone-sizeof-expression)
      T* const input = static_cast<T*>(item.value);
      ::new (place) U(call(function, *static_cast<const T*>(input)));
      // Quicker than the runner's call through a pointer.
      if (item.owned) input->~T();
      item.owned = false;
      batch.replace(item, place);
    } else {
      attempt<T>(batch, item, function,
                 [&]<class From>(From&& value) { batch.replace(item, batch.make<U>(static_cast<From&&>(value))); });
    }
  }
};

struct Filter {
  template <class T, class F>
  static void handle(Batch& batch, Item& item, F& function) {
    attempt<T>(batch, item, function, [&](const auto& keeps) { keeps ? batch.pass(item) : batch.filter(item); });
  }
};

struct FlatMap {
  template <class T, class F>
  static void handle(Batch& batch, Item& item, F& function) {
    attempt<T>(batch, item, function, [&]<class R>(R&& range) {
      using U = ElementOf<Output<F, T>>;
      // Only a container that the function built is ours to move from. A view may point into the input.
      constexpr bool is_ours = (!std::is_reference_v<R> && !std::ranges::enable_view<Output<F, T>>) ||
                               !std::is_lvalue_reference_v<decltype(*std::begin(range))>;
      Emitter<U> out(batch);
      for (auto&& element : range) {
        if constexpr (is_ours) {
          out.emit(std::move(element));
        } else {
          static_assert(
              !is_move_only<U>,
              "bycatch: flat_map() must return elements that cannot be copied in a container of its own, by value");
          out.emit(element);
        }
      }
      batch.split(item);
    });
  }
};

/// A function or a step object, with its side inputs.
template <class F, class... Sides>
struct WithSides {
  template <class In>
  std::invoke_result_t<F&, In, const Sides&...> operator()(In&& input) {
    return std::apply(
        [&](const auto&... side) -> decltype(auto) { return std::invoke(inner, std::forward<In>(input), side...); },
        *sides);
  }
  template <class In, class Out, class Object = F>
  auto process(In&& input, Out& out)
      -> decltype(std::declval<Object&>().process(std::forward<In>(input), out, std::declval<const Sides&>()...)) {
    return std::apply([&](const auto&... side) { return inner.process(std::forward<In>(input), out, side...); },
                      *sides);
  }

  F inner;
  std::shared_ptr<const std::tuple<Sides...>> sides;
};

/// The user's own object, whose hooks and `process` count.
template <class F>
F& users_object(F& function) {
  return function;
}
template <class F, class... Sides>
F& users_object(WithSides<F, Sides...>& function) {
  return function.inner;
}

template <class U, class Class, class R, class In, class... Sides>
U emitted_by(R (Class::*)(In, Emitter<U>&, Sides...));
template <class U, class Class, class R, class In, class... Sides>
U emitted_by(R (Class::*)(In, Emitter<U>&, Sides...) const);
template <class Object>
using Emitted =
    decltype(emitted_by(&std::remove_reference_t<decltype(users_object(std::declval<Object&>()))>::process));

/// An object's `process`, as a function.
template <class Object>
struct Process {
  template <class In>
  auto operator()(In&& input, Emitter<Emitted<Object>>& out)
      -> decltype(std::declval<Object&>().process(std::forward<In>(input), out)) {
    return object.process(std::forward<In>(input), out);
  }
  Object& object;
};

struct Apply {
  template <class T, class Object>
  static void handle(Batch& batch, Item& item, Object& object) {
    Emitter<Emitted<Object>> out(batch);
    Process<Object> process{object};
    attempt<T>(batch, item, process, [&] { batch.split(item); }, out);
  }
};

template <class Kind, class T, class F>
struct StepFunctions {
  using Object = std::remove_reference_t<decltype(users_object(std::declval<F&>()))>;

  static void process(void* function, Batch& batch) {
    batch.for_each([&](Item& item) { Kind::template handle<T, F>(batch, item, *static_cast<F*>(function)); });
  }
  static void* copy(const void* function) { return static_cast<void*>(new F(*static_cast<const F*>(function))); }
  static void hook(void* function, Hook hook) {
    [[maybe_unused]] Object& object = users_object(*static_cast<F*>(function));
    if constexpr (requires { object.setup(); }) hook == Hook::setup ? void(object.setup()) : void();
    if constexpr (requires { object.start_bundle(); })
      hook == Hook::start_bundle ? void(object.start_bundle()) : void();
    if constexpr (requires { object.finish_bundle(); })
      hook == Hook::finish_bundle ? void(object.finish_bundle()) : void();
    if constexpr (requires { object.teardown(); }) hook == Hook::teardown ? void(object.teardown()) : void();
  }
};

template <class T>
concept HasHooks = requires(T& object) { object.setup(); } || requires(T& object) { object.start_bundle(); } ||
                   requires(T& object) { object.finish_bundle(); } || requires(T& object) { object.teardown(); };

}  // namespace detail
}  // namespace bycatch
