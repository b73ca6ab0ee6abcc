#include "cache/remote/http_client.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <poll.h>

#include "support/error.h"
#include "support/installation.h"

namespace cubake {
namespace {

constexpr long kStallTimeoutSeconds = 10;
constexpr long kRequestTimeoutSeconds = 300;
constexpr int kPauseBeforeRetryMs = 100;
constexpr int kMostDoublings = 6;

class Libcurl {
 public:
  Libcurl() {
    // Debian's git package installs the second, so it is often there when the first is not.
    for (const char* name : {"libcurl.so.4", "libcurl-gnutls.so.4"}) {
      if (library_ == nullptr) library_ = ::dlopen(name, RTLD_NOW | RTLD_LOCAL);
    }
    if (library_ == nullptr) {
      throw Error("it needs libcurl.so.4: `apt install libcurl4` or `dnf install libcurl`");
    }
    decltype(&::curl_global_init) start = nullptr;
    bind(start, "curl_global_init");
    bind(make, "curl_easy_init");
    bind(reset, "curl_easy_reset");
    bind(destroy, "curl_easy_cleanup");
    bind(set, "curl_easy_setopt");
    bind(perform, "curl_easy_perform");
    bind(ask, "curl_easy_getinfo");
    bind(describe, "curl_easy_strerror");
    bind(append, "curl_slist_append");
    bind(free_list, "curl_slist_free_all");
    bind(version_info, "curl_version_info");
    if (start(CURL_GLOBAL_DEFAULT) != CURLE_OK) throw Error("libcurl did not start");
  }

  decltype(&::curl_easy_init) make = nullptr;
  decltype(&::curl_easy_reset) reset = nullptr;
  decltype(&::curl_easy_cleanup) destroy = nullptr;
  decltype(&::curl_easy_setopt) set = nullptr;
  decltype(&::curl_easy_perform) perform = nullptr;
  decltype(&::curl_easy_getinfo) ask = nullptr;
  decltype(&::curl_easy_strerror) describe = nullptr;
  decltype(&::curl_slist_append) append = nullptr;
  decltype(&::curl_slist_free_all) free_list = nullptr;
  decltype(&::curl_version_info) version_info = nullptr;

 private:
  template <typename Function>
  void bind(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(::dlsym(library_, name));
    if (function == nullptr) throw Error(std::string("libcurl has no ") + name);
  }

  void* library_ = nullptr;
};

const Libcurl& libcurl() {
  static const Libcurl library;
  return library;
}

size_t append_to_body(char* data, size_t, size_t size, void* destination) {
  std::string& body = *static_cast<std::string*>(destination);
  if (body.size() + size > kLargestRemoteEntry) return 0;
  body.append(data, size);
  return size;
}

int note_progress(void* state, curl_off_t, curl_off_t received, curl_off_t, curl_off_t sent) {
  Transfer& transfer = *static_cast<Transfer*>(state);
  transfer.moved = std::max<Bytes>(transfer.moved, received + sent);
  return transfer.abandoned ? 1 : 0;
}

CURLcode enable_signing(void* handle, const S3Signing& signing) {
  const Libcurl& curl = libcurl();
  curl.set(handle, CURLOPT_USERNAME, signing.key_id.c_str());
  curl.set(handle, CURLOPT_PASSWORD, signing.secret.c_str());
  return curl.set(handle, CURLOPT_AWS_SIGV4, ("aws:amz:" + signing.region + ":s3").c_str());
}

bool is_transient_failure(int code, const HttpResponse& response) {
  if (code == CURLE_OK)
    return response.status == 408 || response.status == 429 || response.status / 100 == 5;
  return code == CURLE_RECV_ERROR || code == CURLE_SEND_ERROR || code == CURLE_GOT_NOTHING ||
         code == CURLE_PARTIAL_FILE;
}

}  // namespace

HttpClient::HttpClient(const Environment& env, std::string certificates)
    : certificates_(std::move(certificates)) {
  for (const char* variable : {"CURL_CA_BUNDLE", "SSL_CERT_FILE"}) {
    if (certificates_.empty()) certificates_ = env.get(variable);
  }
  libcurl();
}

// NOLINTNEXTLINE(bugprone-exception-escape): there are handles only if the library has loaded.
HttpClient::~HttpClient() {
  for (void* handle : idle_handles_) libcurl().destroy(handle);
}

HttpResponse HttpClient::send(const HttpRequest& request, Transfer& transfer) {
  HttpResponse response;
  int code = send_once(request, transfer, response);
  const auto is_transient = [&] {
    return is_transient_failure(code, response) ||
           (request.asks_for_retry != nullptr && request.asks_for_retry(response));
  };
  for (int made = 1; made < request.attempts && is_transient() && !transfer.abandoned; ++made) {
    ::poll(nullptr, 0, kPauseBeforeRetryMs << std::min(made - 1, kMostDoublings));
    response = {};
    code = send_once(request, transfer, response);
  }
  if (code == CURLE_WRITE_ERROR) throw Error("it sent over " + format_size(kLargestRemoteEntry));
  if (code != CURLE_OK) throw Error(libcurl().describe(static_cast<CURLcode>(code)));
  return response;
}

int HttpClient::send_once(const HttpRequest& request, Transfer& transfer, HttpResponse& response) {
  const Libcurl& curl = libcurl();
  std::unique_lock lock(mutex_);
  void* handle = idle_handles_.empty() ? curl.make() : idle_handles_.back();
  if (!idle_handles_.empty()) idle_handles_.pop_back();
  lock.unlock();
  if (handle == nullptr) return CURLE_OUT_OF_MEMORY;

  Words lines = request.headers;
  // An empty header turns off the wait for "100 Continue", which costs a round trip. Some versions
  // of libcurl would sign that header without sending it, so a signed request goes without.
  if (!request.signing) lines.emplace_back("Expect:");
  if (request.method == "PUT") {
    lines.emplace_back("Content-Type: application/octet-stream");
    curl.set(handle, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    curl.set(handle, CURLOPT_POSTFIELDS, request.body.data());
  }
  curl_slist* headers = nullptr;
  for (const std::string& line : lines) headers = curl.append(headers, line.c_str());
  curl.set(handle, CURLOPT_URL, request.url.c_str());
  curl.set(handle, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  curl.set(handle, CURLOPT_HTTPHEADER, headers);
  curl.set(handle, CURLOPT_USERAGENT, ("cubake/" + std::string(version())).c_str());
  if (!certificates_.empty()) curl.set(handle, CURLOPT_CAINFO, certificates_.c_str());
  curl.set(handle, CURLOPT_NOSIGNAL, 1L);
  curl.set(handle, CURLOPT_CONNECTTIMEOUT, kStallTimeoutSeconds);
  curl.set(handle, CURLOPT_LOW_SPEED_LIMIT, 1024L);
  curl.set(handle, CURLOPT_LOW_SPEED_TIME, kStallTimeoutSeconds);
  curl.set(handle, CURLOPT_TIMEOUT, kRequestTimeoutSeconds);
  curl.set(handle, CURLOPT_WRITEFUNCTION, append_to_body);
  curl.set(handle, CURLOPT_WRITEDATA, &response.body);
  curl.set(handle, CURLOPT_NOPROGRESS, 0L);
  curl.set(handle, CURLOPT_XFERINFOFUNCTION, note_progress);
  curl.set(handle, CURLOPT_XFERINFODATA, &transfer);

  // If libcurl was built without signing, it would send the secret key as a password.
  CURLcode code = request.signing ? enable_signing(handle, *request.signing) : CURLE_OK;
  if (code == CURLE_OK) code = curl.perform(handle);
  curl.ask(handle, CURLINFO_RESPONSE_CODE, &response.status);
  curl.reset(handle);
  curl.free_list(headers);
  lock.lock();
  idle_handles_.push_back(handle);
  return code;
}

unsigned libcurl_version() { return libcurl().version_info(CURLVERSION_FIRST)->version_num; }

std::string header_value_from(const Environment& env, std::string_view variable) {
  std::string value(trim(env.get(variable)));
  if (printable(value) != value) throw Error(std::string(variable) + " is not one line of text");
  return value;
}

}  // namespace cubake
