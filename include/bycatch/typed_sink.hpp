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

  /// The values are the sink's to move from. It lists those that it refuses, by index, and writes the others.
  virtual void write_values(std::vector<T>& values, std::vector<Rejection>& rejections) = 0;

  std::unique_ptr<Rows> make_rows() const final { return std::make_unique<Values>(); }
  void write(Rows& rows, std::vector<Rejection>& rejections) final {
    write_values(static_cast<Values&>(rows).values, rejections);
  }

 private:
  struct Values final : Rows {
    Result<> add(void* value, const ValueType& type, bool may_move) override {
      if (&type != &detail::value_type<T> && *type.id != typeid(T)) {
        fatal(usage_error,
              "it takes " + detail::type_name(typeid(T)) + ", and was given " + detail::type_name(*type.id));
      }
      if constexpr (std::copy_constructible<T>) {
        if (!may_move) {
          values.push_back(*static_cast<const T*>(value));
          return {};
        }
      }
      values.push_back(std::move(*static_cast<T*>(value)));
      return {};
    }
    void clear() override { values.clear(); }

    std::vector<T> values;
  };
};

}  // namespace bycatch
