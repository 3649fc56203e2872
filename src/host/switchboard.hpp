#pragma once

#include "crash/lifeline.hpp"
#include "host/host.hpp"
#include "store/sql/mailbox.hpp"

#include <thread>

namespace bycatch::host {

// The kinds of request, and the names of the notices that `bycatch status` shows.
inline constexpr const char* pause_request = "pause";
inline constexpr const char* resume_request = "resume";
inline constexpr const char* drain_request = "drain";
inline constexpr const char* cancel_request = "cancel";
inline constexpr const char* update_request = "update";
inline constexpr const char* activity_notice = "activity";
inline constexpr const char* reason_notice = "reason";
inline constexpr const char* whole_reason_notice = "whole_reason";  ///< It may quote a record.
inline constexpr const char* hash_notice = "config_hash";
inline constexpr const char* unread_notice = "unread";
inline constexpr const char* lag_notice = "lag";

/// A thread that passes requests on to the controls, and puts up how the run stands.
class Switchboard {
 public:
  /// After a restart, it restores a pause, and replaces `pipeline` if that had been updated.
  Switchboard(Pipeline& pipeline, const Options& options, Controls& controls, crash::Lifeline* lifeline,
              bool is_restart);

  /// The pipeline that `Controls::Stop::update` was for. No other update is taken until it is answered.
  Pipeline update();
  void answer_update(const std::optional<std::string>& refusal);
  /// Among those that share the store and run now, in an order that they agree on. In doubt, it is.
  bool is_first_copy();
  void close(const Report& report);

 private:
  struct Update {
    sql::Mailbox::Request request;
    Pipeline pipeline;
  };

  void serve(const std::stop_token& stop);
  void relay_stops();
  void carry_out(const sql::Mailbox::Request& request);
  void put_up_vitals();

  const Options& options_;
  Controls& controls_;
  crash::Lifeline* lifeline_;
  const std::string source_hash_;

  std::mutex mutex_;  ///< Guards all that follows.
  std::unique_ptr<sql::Mailbox> mailbox_;
  std::int64_t last_request_ = 0;
  std::optional<Update> update_;
  sql::Mailbox::Notices shown_;
  unsigned rounds_ = 0;
  std::jthread thread_;
};

}  // namespace bycatch::host
