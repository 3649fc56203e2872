#pragma once

#include <bycatch/sink.hpp>

namespace bycatch::steps {

/// A sink whose whole work is done by its sender.
class SendingSink : public Sink {
 public:
  explicit SendingSink(Step sender) : sender_(std::move(sender)) {}

  Step sender() const final { return sender_; }
  std::unique_ptr<Rows> make_rows() const final { return std::make_unique<NoRows>(); }
  void write(Rows& /*rows*/, std::vector<Rejection>& /*rejections*/) final { refuse(); }

 private:
  struct NoRows final : Rows {
    Result<> add(void* /*value*/, const ValueType& /*type*/, bool /*may_move*/) override { refuse(); }
    void clear() override {}
  };
  [[noreturn]] static void refuse() { fatal(usage_error, "this sink takes records only through its `sender()`"); }

  Step sender_;
};

}  // namespace bycatch::steps
