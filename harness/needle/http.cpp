#include "harness/needle/http.hpp"

#include <fmt/format.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <stdexcept>

#include "harness/needle/libcurl.hpp"
#include "harness/process/interruption.hpp"

namespace attndiff {
namespace {

constexpr size_t kMostBodyBytes = size_t{64} << 20;
constexpr long kConnectMilliseconds = 10'000;
constexpr int kPollMilliseconds = 50;

class Transfer {
 public:
  explicit Transfer(const HttpRequest& request) {
    if (easy_ == nullptr || multi_ == nullptr) throw std::runtime_error("libcurl did not start");
    add_header("Expect:");
    if (!request.key.empty()) add_header("Authorization: Bearer " + request.key);
    if (!request.body.empty()) {
      add_header("Content-Type: application/json");
      set(Libcurl::kPostFields, request.body.c_str());
    }
    set(Libcurl::kUrl, request.url.c_str());
    set(Libcurl::kHeaders, headers_);
    set(Libcurl::kUserAgent, "attndiff/" ATTNDIFF_VERSION);
    set(Libcurl::kWriteFunction, &receive);
    set(Libcurl::kWriteData, &body);
    set(Libcurl::kErrorBuffer, error_.data());
    set(Libcurl::kNoSignal, 1L);
    set(Libcurl::kTcpKeepAlive, 1L);
    set(Libcurl::kConnectTimeoutMs, kConnectMilliseconds);
    set(Libcurl::kNoProxy, unproxied_hosts().c_str());
    for (const char* name : {"SSL_CERT_FILE", "CURL_CA_BUNDLE"}) {
      if (const char* file = std::getenv(name); file != nullptr && *file != 0)
        set(Libcurl::kCaFile, file);
    }
    curl_.multi_add_handle(multi_, easy_);
  }
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer() {
    curl_.multi_remove_handle(multi_, easy_);
    curl_.easy_cleanup(easy_);
    curl_.multi_cleanup(multi_);
    curl_.slist_free_all(headers_);
  }

  /// Waits a moment for bytes. False once the transfer is over.
  bool advance() {
    int running = 0;
    curl_.multi_wait(multi_, nullptr, 0, kPollMilliseconds, nullptr);
    return curl_.multi_perform(multi_, &running) == 0 && running > 0;
  }

  /// Of a transfer that is over. Empty if nothing went wrong.
  std::string problem() {
    int left = 0;
    const Libcurl::Message* message = curl_.multi_info_read(multi_, &left);
    if (message == nullptr) return "libcurl gave up";
    if (message->result == 0) return {};
    if (body.size() > kMostBodyBytes) return "the reply has no end";
    return error_[0] != 0 ? error_.data() : curl_.easy_strerror(message->result);
  }

  template <typename Value>
  Value info(Libcurl::Info which) const {
    Value value{};
    curl_.easy_getinfo(easy_, which, &value);
    return value;
  }

  std::string body;

 private:
  static size_t receive(char* bytes, size_t /*size*/, size_t count, void* target) {
    auto& text = *static_cast<std::string*>(target);
    return text.append(bytes, count).size() > kMostBodyBytes ? 0 : count;
  }

  /// A proxy's loopback is not ours.
  static std::string unproxied_hosts() {
    const char* listed = std::getenv("no_proxy");
    if (listed == nullptr) listed = std::getenv("NO_PROXY");
    const std::string hosts = listed != nullptr ? listed : "";
    return hosts == "*" ? hosts : "localhost,127.0.0.1,::1," + hosts;
  }

  template <typename Value>
  void set(Libcurl::Option option, Value value) {
    curl_.easy_setopt(easy_, option, value);
  }
  void add_header(const std::string& line) {
    headers_ = curl_.slist_append(headers_, line.c_str());
  }

  const Libcurl& curl_ = libcurl();
  void* easy_ = curl_.easy_init();
  void* multi_ = curl_.multi_init();
  void* headers_ = nullptr;
  std::array<char, Libcurl::kErrorBytes> error_{};
};

}  // namespace

HttpResponse http_exchange(const HttpRequest& request, const BodyListener& listener) {
  using Clock = std::chrono::steady_clock;
  Transfer transfer(request);
  HttpResponse response;
  const Clock::time_point start = Clock::now();
  double last_progress = 0;
  size_t heard = 0;
  bool running = true;
  Heard news = Heard::nothing_new;
  while (running && news != Heard::too_much &&
         response.seconds - last_progress <= request.patience) {
    throw_if_interrupted();
    running = transfer.advance();
    response.seconds = std::chrono::duration<double>(Clock::now() - start).count();
    const std::string_view fresh = std::string_view(transfer.body).substr(heard);
    heard += fresh.size();
    news = fresh.empty() ? Heard::nothing_new : listener(fresh, response.seconds);
    if (news == Heard::progress) last_progress = response.seconds;
  }
  using enum HttpResponse::End;
  if (news == Heard::too_much) {
    response.end = cut_off;
  } else if (running) {
    response.problem = fmt::format("nothing came for {:g} s", request.patience);
  } else {
    response.problem = transfer.problem();
  }
  if (!response.problem.empty()) {
    const bool was_sent = transfer.info<long>(Libcurl::kRequestBytes) > 0;
    response.end = !was_sent ? unreachable : running ? silent : broken;
  }
  response.status = transfer.info<long>(Libcurl::kStatus);
  response.retry_after = static_cast<double>(transfer.info<int64_t>(Libcurl::kRetryAfter));
  if (const auto* target = transfer.info<const char*>(Libcurl::kRedirectUrl))
    response.redirect = target;
  response.body = std::move(transfer.body);
  return response;
}

}  // namespace attndiff
