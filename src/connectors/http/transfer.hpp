#pragma once

#include "connectors/http/curl.hpp"
#include "connectors/http/message.hpp"

#include <array>
#include <memory>

namespace bycatch::http {

/// A libcurl easy handle, for one request after another.
class Transfer {
 public:
  explicit Transfer(const Transport& transport);
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;

  /// The request must stay as it is until `finish`. `authorization` is one more header line, if not empty.
  void prepare(const Request& request, const std::string& authorization = {});
  Reply finish(CURLcode code);
  CURL* handle() const { return handle_.get(); }

 private:
  template <class Value>
  void set(CURLoption option, Value value);
  void trust(const std::string& ca_file);
  void link_headers(const Request& request);
  static std::size_t take_body(char* bytes, std::size_t size, std::size_t count, void* self);
  static int note_connected(void* self, char* server, char* local, int server_port, int local_port);

  const Curl& curl_ = curl();
  std::size_t max_reply_bytes_;
  std::string authorization_;
  std::vector<curl_slist> headers_;
  std::array<char, CURL_ERROR_SIZE> error_text_{};
  int sendings_ = 0;
  Reply reply_;
  std::unique_ptr<CURL, void (*)(CURL*)> handle_;
};

/// Sends one request, and waits for its reply. Thread-safe. `error_of` says what a failure means.
Reply send(const Request& request, const Transport& transport = {});

}  // namespace bycatch::http
