#include "io/http.hpp"

#include <curl/curl.h>
#include <fmt/format.h>
#include <glob.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cctype>
#include <charconv>
#include <condition_variable>
#include <cstdlib>
#include <ctime>
#include <deque>
#include <exception>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <mutex>
#include <new>
#include <random>
#include <thread>
#include <utility>

#include "base/cancellation.hpp"
#include "base/of_process.hpp"
#include "base/waiting.hpp"

namespace parquetry {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Kind = HttpError::Kind;

constexpr std::chrono::milliseconds kLongestSilence = 60s;
constexpr std::chrono::seconds kLongestPause = 300s;
constexpr int kMostRedirects = 10;
constexpr int kMostRetries = 3;
constexpr int kMostRetriesWhenThrottled = 8;

std::atomic<int64_t> bytes_received = 0;

template <auto kFree>
struct Free {
  void operator()(auto* object) const { kFree(object); }
};

template <class T>
T* allocated(T* object) {
  if (object == nullptr) throw std::bad_alloc();
  return object;
}

bool is_one_of(long value, std::initializer_list<long> values) {
  return std::ranges::find(values, value) != values.end();
}

class ParsedUrl {
 public:
  explicit ParsedUrl(const std::string& url) {
    const CURLUcode code =
        curl_url_set(url_.get(), CURLUPART_URL, url.c_str(), CURLU_ALLOW_SPACE | CURLU_PATH_AS_IS);
    if (code == CURLUE_OK) return;
    throw HttpError(Kind::kOther, fmt::format("the URL is malformed: {}", curl_url_strerror(code)));
  }

  [[nodiscard]] std::string origin() const {
    return fmt::format("{}://{}:{}", part(CURLUPART_SCHEME), part(CURLUPART_HOST),
                       part(CURLUPART_PORT, CURLU_DEFAULT_PORT));
  }

  [[nodiscard]] std::string with_user_of(const ParsedUrl& other) {
    for (const CURLUPart which : {CURLUPART_USER, CURLUPART_PASSWORD}) {
      const std::string text = other.part(which);
      if (!text.empty()) curl_url_set(url_.get(), which, text.c_str(), 0);
    }
    return part(CURLUPART_URL);
  }

 private:
  [[nodiscard]] std::string part(CURLUPart which, unsigned flags = 0) const {
    char* text = nullptr;
    curl_url_get(url_.get(), which, &text, flags);
    const std::unique_ptr<char, Free<curl_free>> owner(text);
    return text != nullptr ? text : "";
  }

  std::unique_ptr<CURLU, Free<curl_url_cleanup>> url_{allocated(curl_url())};
};

/// Escapes what a URL may not hold, and leaves its own escapes alone.
std::string with_escapes(const std::string& url) {
  const size_t path = url.find('/', url.find("//") + 2);
  std::string escaped = url.substr(0, path);
  for (size_t i = path; i < url.size(); ++i) {
    const auto byte = static_cast<unsigned char>(url[i]);
    escaped += byte <= ' ' || byte > '~' ? fmt::format("%{:02X}", byte) : std::string(1, url[i]);
  }
  return escaped;
}

/// A multi handle keeps its connection open between transfers.
struct Connection {
  std::string origin;
  std::unique_ptr<CURLM, Free<curl_multi_cleanup>> multi;
};

/// A forked child leaves its parent's alone, as closing a connection writes to it.
class ConnectionPool {
 public:
  ConnectionPool() {
    [[maybe_unused]] static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  }

  Connection take(const std::string& origin) {
    std::unique_lock lock(mutex_);
    wait_until(returned_, lock, [&] { return busy_[origin] < most_; });
    const auto found = std::ranges::find(idle_, origin, &Connection::origin);
    Connection connection{origin};
    if (found == idle_.end()) {
      connection.multi.reset(allocated(curl_multi_init()));
    } else {
      connection.multi = std::move(found->multi);
      idle_.erase(found);
    }
    ++busy_[origin];
    return connection;
  }

  void put(Connection connection) noexcept {
    const std::scoped_lock lock(mutex_);
    const auto busy = busy_.find(connection.origin);
    if (--busy->second == 0) busy_.erase(busy);
    returned_.notify_all();
    try {
      idle_.push_front(std::move(connection));
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it is closed instead
    }
    if (idle_.size() > most_) idle_.pop_back();
  }

 private:
  size_t most_ = most_connections();
  std::mutex mutex_;
  std::condition_variable returned_;
  /// The latest first.
  std::deque<Connection> idle_;
  std::map<std::string, size_t> busy_;
};

struct Certificates {
  std::string file;
  std::string folder;
};

/// The wheel's libcurl knows only where the system that built it keeps them.
Certificates system_certificates() {
  // A folder of hashed names is read on demand, where each connection would parse a whole file.
  glob_t hashed{};
  const bool has_folder = glob("/etc/ssl/certs/*.0", GLOB_NOSORT, nullptr, &hashed) == 0;
  globfree(&hashed);
  if (has_folder) return {.folder = "/etc/ssl/certs"};
  for (const char* file : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (access(file, R_OK) == 0) return {file};
  }
  return {};
}

Certificates certificates_for(const HttpRequest& request) {
  if (!request.ca_file.empty()) return {request.ca_file};
  Certificates named{environment("SSL_CERT_FILE"), environment("SSL_CERT_DIR")};
  if (!named.file.empty() || !named.folder.empty()) return named;
  static const Certificates system = system_certificates();
  return system;
}

/// One request and its reply.
class Transfer {
 public:
  Transfer(const HttpRequest& request, const HttpCall& call) : call_(call) {
    const std::string url = with_escapes(request.url);
    const std::string origin = ParsedUrl(url).origin();
    set(CURLOPT_URL, url.c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    // Each request has a connection to itself, so HTTP/2 would only add its flow control.
    set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    set(CURLOPT_USERAGENT, "parquetry");
    set(CURLOPT_ACCEPT_ENCODING, "identity");
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_QUICK_EXIT, 1L);  // A cancelled request doesn't wait for a name's lookup.
    set(CURLOPT_PATH_AS_IS, 1L);
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    set(CURLOPT_BUFFERSIZE, 256L << 10);
    set(CURLOPT_OPENSOCKETFUNCTION, open_socket);
    set(CURLOPT_HEADERFUNCTION, receive<&Transfer::take_header>);
    set(CURLOPT_HEADERDATA, this);
    set(CURLOPT_WRITEFUNCTION, receive<&Transfer::take_bytes>);
    set(CURLOPT_WRITEDATA, this);
    if (const auto [file, folder] = certificates_for(request); !file.empty() || !folder.empty()) {
      set(CURLOPT_CAINFO, file.empty() ? nullptr : file.c_str());
      set(CURLOPT_CAPATH, folder.empty() ? nullptr : folder.c_str());
    }
    for (const std::string& header : request.headers) add_header(header);
    for (const std::string& header : call.headers) add_header(header);
    if (request.aws) sign(*request.aws);
    set(CURLOPT_HTTPHEADER, headers_.get());
    connection_ = pool_.take(origin);
  }
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer() {
    curl_multi_remove_handle(connection_.multi.get(), easy_.get());
    pool_.put(std::move(connection_));
  }

  /// After a silence of `patience`, it gives CURLE_OPERATION_TIMEDOUT.
  CURLcode run(std::chrono::milliseconds patience) {
    CURLM* multi = connection_.multi.get();
    check(curl_multi_add_handle(multi, easy_.get()));
    heard_ = Clock::now();
    for (int running = 1;;) {
      throw_if_cancelled();
      const Clock::time_point now = Clock::now();
      check(curl_multi_perform(multi, &running));
      if (running == 0) break;
      if (now - heard_ > patience) return CURLE_OPERATION_TIMEDOUT;
      check(curl_multi_poll(multi, nullptr, 0, kCancellationInterval.count(), nullptr));
    }
    if (thrown_) std::rethrow_exception(thrown_);
    int left = 0;
    const CURLMsg* message = curl_multi_info_read(multi, &left);
    const CURLcode result = message != nullptr ? message->data.result : CURLE_RECV_ERROR;
    if (result == CURLE_OUT_OF_MEMORY) throw std::bad_alloc();
    if (result == CURLE_OK && reply.is_success()) start();
    return result;
  }

  /// Empty if the reply is no redirect.
  [[nodiscard]] std::string redirect() const {
    char* url = nullptr;
    curl_easy_getinfo(easy_.get(), CURLINFO_REDIRECT_URL, &url);
    return url != nullptr && is_one_of(reply.status, {301, 302, 303, 307, 308}) ? url : "";
  }

  HttpReply reply;
  bool has_started = false;
  /// The call has had enough.
  bool is_stopped = false;

 private:
  template <class Value>
  void set(CURLoption option, Value value) {
    const CURLcode code = curl_easy_setopt(easy_.get(), option, value);
    if (code != CURLE_OK) throw HttpError(Kind::kOther, curl_easy_strerror(code));
  }

  static void check(CURLMcode code) {
    if (code != CURLM_OK) throw HttpError(Kind::kOther, curl_multi_strerror(code));
  }

  void add_header(const std::string& header) {
    if (header.find_first_of("\r\n") != std::string::npos) {
      throw HttpError(Kind::kOther, "a header holds a line break");
    }
    curl_slist* longer = allocated(curl_slist_append(headers_.get(), header.c_str()));
    if (headers_ == nullptr) headers_.reset(longer);
  }

  void sign(const HttpRequest::AwsKeys& keys) {
    set(CURLOPT_AWS_SIGV4, fmt::format("aws:amz:{}:s3", keys.region).c_str());
    set(CURLOPT_USERNAME, keys.id.c_str());
    set(CURLOPT_PASSWORD, keys.secret.c_str());
    // That of an empty body. libcurl adds it by itself only from version 8.
    add_header(
        "x-amz-content-sha256: e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
    if (!keys.token.empty()) add_header("x-amz-security-token: " + keys.token);
  }

  static curl_socket_t open_socket(void* /*unused*/, curlsocktype /*purpose*/,
                                   curl_sockaddr* address) {
    return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
  }

  /// No exception may pass through libcurl.
  template <bool (Transfer::*kTake)(std::string_view)>
  static size_t receive(char* bytes, size_t /*one*/, size_t size, void* context) {
    auto& self = *static_cast<Transfer*>(context);
    try {
      const bool goes_on = (self.*kTake)({bytes, size});
      self.heard_ = Clock::now();
      if (goes_on) return size;
    } catch (...) {
      self.thrown_ = std::current_exception();
    }
    return CURL_WRITEFUNC_ERROR;
  }

  bool take_header(std::string_view line) {
    if (line.starts_with("HTTP/")) {
      reply = {parse_count(line.substr(line.find(' ') + 1, 3)).value_or(0)};
      reply.latency = Clock::now() - heard_;
    } else if (const size_t colon = line.find(':'); colon != line.npos) {
      std::string name(line.substr(0, colon));
      for (char& letter : name) letter = std::tolower(static_cast<unsigned char>(letter));
      line.remove_prefix(std::min(line.find_first_not_of(" \t", colon + 1), line.size()));
      reply.headers[name] = line.substr(0, line.find_last_not_of(" \t\r\n") + 1);
    }
    return true;
  }

  bool take_bytes(std::string_view bytes) {
    constexpr size_t kLongestErrorBody = 4096;
    if (!reply.is_success()) {
      if (reply.error_body.size() < kLongestErrorBody) reply.error_body += bytes;
      return true;
    }
    bytes_received += std::ssize(bytes);
    start();
    is_stopped = is_stopped || !call_.on_bytes(bytes);
    return !is_stopped;
  }

  void start() {
    if (!std::exchange(has_started, true)) is_stopped = !call_.on_start(reply);
  }

  const HttpCall& call_;
  ConnectionPool& pool_ = of_process<ConnectionPool>();
  std::unique_ptr<curl_slist, Free<curl_slist_free_all>> headers_;
  std::unique_ptr<CURL, Free<curl_easy_cleanup>> easy_{allocated(curl_easy_init())};
  Connection connection_;
  Clock::time_point heard_;
  std::exception_ptr thrown_;
};

void follow(HttpRequest& request, const std::string& url) {
  const ParsedUrl from(with_escapes(request.url));
  ParsedUrl to(url);
  if (to.origin() == from.origin()) {
    request.url = to.with_user_of(from);
  } else {
    request = {.url = url, .ca_file = request.ca_file};
  }
}

/// S3 refuses a request that is signed for another region than its bucket's, and names that one.
bool move_to_region(HttpRequest& request, const HttpReply& reply) {
  const std::string region = reply.header("x-amz-bucket-region");
  if (!request.aws || !is_one_of(reply.status, {301, 400}) || region.empty() ||
      region == request.aws->region ||
      region.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != region.npos) {
    return false;
  }
  const size_t host = request.url.find(fmt::format("s3.{}.amazonaws.com/", request.aws->region));
  if (host < request.url.find('/', request.url.find("//") + 2)) {
    request.url.replace(host + 3, request.aws->region.size(), region);
  }
  request.aws->region = region;
  return true;
}

std::optional<std::chrono::seconds> retry_after(const HttpReply& reply) {
  const std::string text = reply.header("retry-after");
  if (const auto seconds = parse_count(text)) return std::chrono::seconds(*seconds);
  const time_t date = curl_getdate(text.c_str(), nullptr);
  if (date < 0) return std::nullopt;
  return std::chrono::seconds(std::max<time_t>(date - std::time(nullptr), 0));
}

/// Pauses before a further try. False if there is to be none.
bool back_off(const HttpReply& reply, int retries) {
  const std::string code = reply.error_code();
  const bool is_throttled = reply.status == 429 || code == "SlowDown" || code == "ServerBusy";
  const std::optional<std::chrono::seconds> asked = retry_after(reply);
  if (retries >= (is_throttled ? kMostRetriesWhenThrottled : kMostRetries)) return false;
  if (asked > kLongestPause) return false;
  std::random_device random;
  const std::chrono::milliseconds longest = 100ms * (1 << std::min(2 * retries, 6));
  const auto own = longest / 2 + longest * (random() % 512) / 1024;
  for (const auto end = Clock::now() + (asked ? *asked : own); Clock::now() < end;) {
    std::this_thread::sleep_for(kCancellationInterval);
    throw_if_cancelled();
  }
  return true;
}

bool may_pass(CURLcode code) {
  return is_one_of(
      code, {CURLE_OK, CURLE_COULDNT_RESOLVE_HOST, CURLE_COULDNT_RESOLVE_PROXY,
             CURLE_COULDNT_CONNECT, CURLE_PARTIAL_FILE, CURLE_OPERATION_TIMEDOUT,
             CURLE_SSL_CONNECT_ERROR, CURLE_GOT_NOTHING, CURLE_SEND_ERROR, CURLE_RECV_ERROR});
}

bool may_pass(const HttpReply& reply) {
  return is_one_of(reply.status, {408, 425, 429, 500, 502, 503, 504}) ||
         reply.error_code() == "RequestTimeout";
}

}  // namespace

std::string HttpReply::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found != headers.end() ? found->second : "";
}

// The rest of the body is never shown, as S3 repeats the request's credentials there.
std::string HttpReply::error_code() const {
  constexpr std::string_view kTag = "<Code>";
  const size_t tag = error_body.find(kTag);
  if (tag == std::string::npos) return "";
  const auto begin = error_body.begin() + static_cast<std::ptrdiff_t>(tag + kTag.size());
  return {begin, std::find_if(begin, error_body.end(),
                              [](unsigned char letter) { return std::isalpha(letter) == 0; })};
}

void HttpReply::fail() const {
  const Kind kind = may_pass(*this)                 ? Kind::kConnection
                    : is_one_of(status, {401, 403}) ? Kind::kDenied
                    : status == 404                 ? Kind::kMissing
                                                    : Kind::kOther;
  std::string text = fmt::format("the server answered {}", status);
  if (const std::string code = error_code(); !code.empty()) text += " " + code;
  if (const std::string region = header("x-amz-bucket-region"); !region.empty() && status == 301) {
    text += "; the bucket's region is " + region;
  }
  throw HttpError(kind, text);
}

HttpReply http_get(HttpRequest& request, const HttpCall& call) {
  std::chrono::milliseconds patience = std::min(call.patience, kLongestSilence);
  for (int redirects = 0, retries = 0;;) {
    std::optional<Transfer> transfer(std::in_place, request, call);
    const CURLcode result = transfer->run(patience);
    HttpReply reply = transfer->reply;
    const bool is_whole = result == CURLE_OK && reply.status == 200;
    if (transfer->is_stopped || is_whole ||
        (transfer->has_started && call.is_enough && call.is_enough())) {
      return reply;
    }
    const std::string next = transfer->redirect();
    transfer.reset();
    if (!next.empty() || move_to_region(request, reply)) {
      if (++redirects > kMostRedirects) throw HttpError(Kind::kOther, "too many redirects");
      if (!next.empty()) follow(request, next);
      continue;
    }
    if (result == CURLE_OPERATION_TIMEDOUT && patience < kLongestSilence) {
      patience = kLongestSilence;
      continue;
    }
    const bool is_refused = reply.status >= 200 && !reply.is_success();
    if (is_refused && !may_pass(reply)) return reply;
    if ((is_refused || may_pass(result)) && back_off(reply, retries++)) continue;
    if (is_refused) reply.fail();
    throw HttpError(
        may_pass(result) ? Kind::kConnection : Kind::kOther,
        result == CURLE_OK ? "the server's reply is empty" : curl_easy_strerror(result));
  }
}

int most_connections() {
  constexpr rlim_t kMostConnections = 128;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  // A connection takes three descriptors, and the program needs some too.
  return static_cast<int>(std::clamp<rlim_t>(limit.rlim_cur / 8, 1, kMostConnections));
}

int64_t http_bytes_received() { return bytes_received; }

std::optional<int64_t> parse_count(std::string_view text) {
  int64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size() || count < 0) return std::nullopt;
  return count;
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace parquetry
