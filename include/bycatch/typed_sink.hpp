#pragma once

#include <bycatch/codec.hpp>
#include <bycatch/detail/list_type.hpp>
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
      detail::push_value(detail::ListOf<T>::type, &values, value, type, may_move);
      return {};
    }
    bool add_all(std::span<const Item> items, const ValueType& type) override {
      return detail::push_all(detail::ListOf<T>::type, &values, items, type);
    }
    void clear() override { values.clear(); }

    std::vector<T> values;
  };
};

}  // namespace bycatch
