#include <bycatch/error_handler.hpp>

#include "io/file_system.hpp"

#include <mutex>

namespace bycatch {

struct ErrorHandler::State {
  std::mutex mutex;
  bool is_closed = false;
  const int exceptions_at_start = std::uncaught_exceptions();
  std::size_t count = 0;
  std::vector<Failure> failures;

  FileSystem files;
  const Context context{.files = &files};
  std::shared_ptr<Sink> sink;

  void write(std::span<const Failure> added) const {
    const std::unique_ptr<Rows> rows = sink->make_rows();
    std::vector<Rejection> rejections;
    for (const Failure& failure : added) {
      if (const Result<> result = rows->add(const_cast<Failure*>(&failure), detail::borrowed_type<Failure>, false);
          !result) {
        rejections.push_back({.error = result.error()});
      }
    }
    sink->write(*rows, rejections);
    if (!rejections.empty())
      fatal("error_handler", "the ErrorHandler's sink refused a failure: " + rejections[0].error.message);
  }

  void need_closed() {
    const std::scoped_lock lock(mutex);
    if (!is_closed)
      fatal(usage_error, "close the ErrorHandler before reading it, since more failures could still come");
  }
};

ErrorHandler::ErrorHandler() : state_(std::make_unique<State>()) {}

ErrorHandler::ErrorHandler(std::shared_ptr<Sink> sink) : state_(std::make_unique<State>()) {
  if (!sink || sink->transaction() != nullptr)
    fatal(usage_error, "an ErrorHandler needs a sink that is not transactional");
  state_->sink = std::move(sink);
  state_->sink->open(state_->context, std::nullopt);
}

ErrorHandler::~ErrorHandler() noexcept(false) {  // NOLINT(bugprone-exception-escape): that is its contract
  if (!state_->is_closed && std::uncaught_exceptions() <= state_->exceptions_at_start) {
    fatal(usage_error,
          "an ErrorHandler was left open, with " + std::to_string(state_->count) + " failures; call close()");
  }
}

void ErrorHandler::add(std::span<const Failure> failures) {
  const std::scoped_lock lock(state_->mutex);
  if (state_->is_closed) fatal(usage_error, "the ErrorHandler is closed, so nothing can be added to it");
  if (!state_->sink) {
    state_->failures.append_range(failures);
  } else if (!failures.empty()) {
    state_->write(failures);
  }
  state_->count += failures.size();
}

void ErrorHandler::close() {
  const std::scoped_lock lock(state_->mutex);
  if (std::exchange(state_->is_closed, true)) fatal(usage_error, "the ErrorHandler is closed already");
  if (!state_->sink) return;
  state_->sink->seal(/*last=*/true);
  state_->sink->sync();
  state_->sink->committed();
  state_->sink->close();
}

std::size_t ErrorHandler::count() const {
  state_->need_closed();
  return state_->count;
}

const std::vector<Failure>& ErrorHandler::failures() const {
  state_->need_closed();
  if (state_->sink) fatal(usage_error, "this ErrorHandler gave its failures to its sink");
  return state_->failures;
}

}  // namespace bycatch
