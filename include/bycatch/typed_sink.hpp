#pragma once

#include <bycatch/codec.hpp>
#include <bycatch/sink.hpp>

namespace bycatch {

/// A sink of values of one type. Implement `write_values`; for durability, see `Sink::sync`, and for exactly once,
/// `Sink::seal` with `Sink::open`, or `Sink::transaction`.
template <class T>
class SinkOf : public Sink {
 public:
  using Value = T;

  /// The values are the sink's to move from. It lists those that it refuses by index, leaves them in place, and writes
  /// the others.
  virtual void write_values(std::vector<T>& values, std::vector<Rejection>& rejections) = 0;

  std::unique_ptr<Rows> make_rows() const final { return std::make_unique<Values>(); }
  void write(Rows& rows, std::vector<Rejection>& rejections) final {
    std::vector<T>& values = static_cast<Values&>(rows).values;
    write_values(values, rejections);
    if constexpr (!std::same_as<T, bool>) {
      for (Rejection& rejection : rejections) {
        rejection.value = rejection.row < values.size() ? &values[rejection.row] : nullptr;
        rejection.type = &detail::value_type<T>;
      }
    }
  }

 private:
  struct Values final : Rows {
    Result<> add(void* value, const ValueType& type, bool may_move) override {
      if (&type != &detail::value_type<T> && *type.id != typeid(T)) {
        fatal(usage_error,
              "it takes " + detail::type_name(typeid(T)) + ", and was given " + detail::type_name(*type.id));
      }
      if (may_move || type.copy == nullptr) {
        values.push_back(std::move(*static_cast<T*>(value)));
        return {};
      }
      // Through the type, since naming T's copy constructor here would not compile for every T that claims one.
      alignas(T) std::array<std::byte, sizeof(T)> place;  // NOLINT(bugprone-sizeof-expression)
      type.copy(place.data(), value);
      const std::unique_ptr<T, void (*)(T*)> copy(std::launder(reinterpret_cast<T*>(place.data())),
                                                  [](T* held) { held->~T(); });
      values.push_back(std::move(*copy));
      return {};
    }
    void clear() override { values.clear(); }

    std::vector<T> values;
  };
};

}  // namespace bycatch
