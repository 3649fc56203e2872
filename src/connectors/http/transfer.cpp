#include "connectors/http/transfer.hpp"

#include "connectors/http/url.hpp"
#include "io/sigpipe_shield.hpp"

#include <bycatch/error.hpp>

#include <algorithm>

namespace bycatch::http {
namespace {

using namespace std::chrono_literals;
using Fault = Reply::Fault;

constexpr Duration longest_connect = 10s;
/// Only keeps the sum from overflowing; the engine has a far lower cap.
constexpr curl_off_t longest_retry_after_seconds = 365L * 24 * 3600;

long milliseconds_of(Duration duration) {
  return std::max<long>(1, std::chrono::ceil<std::chrono::milliseconds>(duration).count());
}

Fault fault_of(CURLcode code, bool is_connected, std::string_view detail) {
  switch (code) {
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY: return Fault::no_address;
    case CURLE_COULDNT_CONNECT: return Fault::no_connection;
    case CURLE_SSL_CONNECT_ERROR:
      // One code stands for a handshake that was refused, and for one that a restarting server hung up on. Only the
      // first comes with an entry from OpenSSL's error queue.
      return detail.contains("error:") && !detail.contains("unexpected eof") ? Fault::tls : Fault::no_connection;
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CERTPROBLEM:
    case CURLE_SSL_CIPHER:
    case CURLE_SSL_CACERT_BADFILE:
    case CURLE_SSL_CLIENTCERT: return Fault::tls;
    case CURLE_URL_MALFORMAT: return Fault::bad_request;
    default: break;
  }
  if (!is_connected) return Fault::no_connection;
  return code == CURLE_OPERATION_TIMEDOUT ? Fault::timeout : Fault::lost;
}

}  // namespace

template <class Value>
void Transfer::set(CURLoption option, Value value) {
  if (const CURLcode code = curl_.easy_setopt(handle(), option, value); code != CURLE_OK)
    fatal("libcurl", "libcurl refused option " + std::to_string(option) + ": " + curl_.easy_strerror(code));
}

Transfer::Transfer(const Transport& transport)
    : max_reply_bytes_(transport.max_reply_bytes), handle_(curl_.easy_init(), curl_.easy_cleanup) {
  if (!handle_) throw std::bad_alloc();
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  // With a connection for each request, one that is reset or hangs takes no other record with it.
  set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
  set(CURLOPT_TCP_KEEPALIVE, 1L);
  set(CURLOPT_TIMEOUT_MS, milliseconds_of(transport.timeout));
  set(CURLOPT_CONNECTTIMEOUT_MS, milliseconds_of(std::min(transport.timeout, longest_connect)));
  set(CURLOPT_USERAGENT, "bycatch");
  set(CURLOPT_ACCEPT_ENCODING, "");
  set(CURLOPT_ERRORBUFFER, error_text_.data());
  set(CURLOPT_WRITEFUNCTION, &take_body);
  set(CURLOPT_WRITEDATA, this);
  set(CURLOPT_PREREQFUNCTION, &note_connected);
  set(CURLOPT_PREREQDATA, this);
  trust(transport.ca_file);
}

/// libcurl keeps a parsed bundle for later connections only if it has no folder of certificates beside it.
void Transfer::trust(const std::string& ca_file) {
  const char* bundle = ca_file.c_str();
  ca_file.empty() ? void(curl_.easy_getinfo(handle(), CURLINFO_CAINFO, &bundle)) : set(CURLOPT_CAINFO, bundle);
  // This fails only with a TLS library that knows no such folder.
  if (bundle != nullptr && *bundle != '\0') curl_.easy_setopt(handle(), CURLOPT_CAPATH, nullptr);
}

void Transfer::prepare(const Request& request, const std::string& authorization) {
  reply_ = {};
  sendings_ = 0;
  error_text_[0] = '\0';
  authorization_ = authorization;
  set(CURLOPT_URL, request.url.c_str());
  // Null leaves it to `https_proxy` and its kin. To a proxy, loopback would mean the proxy's own machine.
  set(CURLOPT_PROXY, is_loopback(request.url) ? "" : nullptr);
  if (request.body) {
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body->size()));
    set(CURLOPT_POSTFIELDS, request.body->data());
  } else {
    set(request.method == "HEAD" ? CURLOPT_NOBODY : CURLOPT_HTTPGET, 1L);
  }
  set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
  if (request.method != "HEAD") set(CURLOPT_NOBODY, 0L);
  link_headers(request);
}

/// libcurl only reads the list, so it can point into the request.
void Transfer::link_headers(const Request& request) {
  headers_.clear();
  const auto add = [&](const char* line) { headers_.push_back({const_cast<char*>(line), nullptr}); };
  for (const std::string& line : request.headers) add(line.c_str());
  if (!authorization_.empty()) add(authorization_.c_str());
  // Otherwise a large body waits a second for a `100 Continue` that many servers never send.
  add("Expect:");
  for (std::size_t index = 1; index < headers_.size(); ++index) headers_[index - 1].next = &headers_[index];
  set(CURLOPT_HTTPHEADER, headers_.data());
}

std::size_t Transfer::take_body(char* bytes, std::size_t /*size*/, std::size_t count, void* self) {
  Transfer& transfer = *static_cast<Transfer*>(self);
  Reply& reply = transfer.reply_;
  const std::size_t taken = std::min(count, transfer.max_reply_bytes_ - reply.body.size());
  try {
    reply.body.append(bytes, taken);
  } catch (const std::bad_alloc&) {
    return 0;
  }
  reply.is_cut = taken < count;
  return taken;
}

int Transfer::note_connected(void* self, char* /*server*/, char* /*local*/, int /*server_port*/, int /*local_port*/) {
  // When a reused connection closes with no reply, libcurl sends the request again, up to five times. Once covers a
  // server that had just closed an idle connection; more is for the engine to decide.
  return ++static_cast<Transfer*>(self)->sendings_ <= 2 ? CURL_PREREQFUNC_OK : CURL_PREREQFUNC_ABORT;
}

Reply Transfer::finish(CURLcode code) {
  if (code == CURLE_ABORTED_BY_CALLBACK) {
    code = CURLE_GOT_NOTHING;
    error_text_[0] = '\0';
  }
  if (code != CURLE_OK && !reply_.is_cut) {
    reply_.fault_text = curl_.easy_strerror(code);
    reply_.fault_detail = error_text_.data();
    reply_.fault = fault_of(code, sendings_ > 0, reply_.fault_detail);
    return std::move(reply_);
  }
  long status = 0;
  curl_off_t seconds = 0;
  curl_.easy_getinfo(handle(), CURLINFO_RESPONSE_CODE, &status);
  curl_.easy_getinfo(handle(), CURLINFO_RETRY_AFTER, &seconds);
  reply_.status = static_cast<int>(status);
  reply_.retry_after = std::chrono::seconds(std::clamp<curl_off_t>(seconds, 0, longest_retry_after_seconds));
  return std::move(reply_);
}

Reply send(const Request& request, const Transport& transport) {
  const SigpipeShield shield;
  Transfer transfer(transport);
  transfer.prepare(request);
  return transfer.finish(curl().easy_perform(transfer.handle()));
}

}  // namespace bycatch::http
