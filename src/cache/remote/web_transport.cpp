// Any server that takes GET and PUT, with or without WebDAV's folders.

#include "cache/remote/http_client.h"
#include "support/error.h"

namespace cubake {
namespace {

Error web_error(long status) {
  const char* advice = status == 401 || status == 403 ? "; check the password or token"
                       : status == 413                ? "; raise its limit on uploads"
                       : status / 100 == 3            ? ", and redirects are not followed"
                                                      : "";
  return Error("it answered with status " + std::to_string(status) + advice);
}

class WebTransport : public Transport {
 public:
  WebTransport(std::string url, const Environment& env) : url_(std::move(url)), client_(env, "") {
    const std::string token = header_value_from(env, "CUBAKE_REMOTE_TOKEN");
    if (!token.empty()) headers_.push_back("Authorization: Bearer " + token);
  }

  std::optional<std::string> download(const std::string& name, Transfer& transfer) override {
    HttpResponse response = client_.send({"GET", url_ + '/' + name, headers_}, transfer);
    if (response.status == 404) return std::nullopt;
    if (!response.ok()) throw web_error(response.status);
    return std::move(response.body);
  }

  void upload(const std::string& name, std::string_view bytes, Transfer& transfer) override {
    const HttpRequest put{"PUT", url_ + '/' + name, headers_, bytes};
    HttpResponse response = client_.send(put, transfer);
    // The standard's answer to a missing folder is 409, but servers differ.
    if (const long status = response.status;
        status == 409 || status == 404 || status == 403 || status == 500) {
      for (size_t end = url_.size(); end != std::string::npos; end = put.url.find('/', end + 1)) {
        client_.send({"MKCOL", put.url.substr(0, end + 1), headers_}, transfer);
      }
      response = client_.send(put, transfer);
    }
    if (!response.ok()) throw web_error(response.status);
  }

 private:
  std::string url_;
  HttpClient client_;
  Words headers_;
};

}  // namespace

std::unique_ptr<Transport> make_web_transport(std::string url, const Environment& env) {
  return std::make_unique<WebTransport>(std::move(url), env);
}

}  // namespace cubake
