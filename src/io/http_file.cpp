#include "io/http_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <span>
#include <stdexcept>
#include <string_view>
#include <system_error>
#include <thread>

#include "base/cancellation.hpp"
#include "base/fork.hpp"
#include "base/host_vector.hpp"
#include "io/file_system.hpp"
#include "io/range_client.hpp"

namespace parquetry {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// Locks the mutex. The wait can be cancelled.
std::unique_lock<std::mutex> await_turn(std::mutex& mutex) {
  std::unique_lock lock(mutex, std::defer_lock);
  while (!lock.try_lock()) {
    std::this_thread::sleep_for(1ms);
    throw_if_cancelled();
  }
  return lock;
}

/// The whole file, from a server that ignores ranges. It has a name, as a read of many files could
/// not keep them all open.
class TemporaryCopy {
 public:
  TemporaryCopy() : path_(std::filesystem::temp_directory_path() / "parquetry-XXXXXX") {
    check(Descriptor(mkostemp(path_.data(), O_CLOEXEC)).number);
  }
  TemporaryCopy(const TemporaryCopy&) = delete;
  TemporaryCopy& operator=(const TemporaryCopy&) = delete;
  ~TemporaryCopy() {
    if (!fork_guard_.is_inherited()) unlink(path_.c_str());
  }

  [[nodiscard]] int64_t size() const { return size_; }

  void append(std::string_view bytes) {
    const Descriptor file(check(open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC)));
    size_ += std::ssize(bytes);
    while (!bytes.empty()) {
      bytes.remove_prefix(check(TEMP_FAILURE_RETRY(write(file.number, &bytes[0], bytes.size()))));
    }
  }

  [[nodiscard]] size_t read(int64_t offset, std::span<uint8_t> target) const {
    const Descriptor file(check(open(path_.c_str(), O_RDONLY | O_CLOEXEC)));
    return check(TEMP_FAILURE_RETRY(pread(file.number, target.data(), target.size(), offset)));
  }

 private:
  static ssize_t check(ssize_t result) {
    if (result < 0) throw std::system_error(errno, std::generic_category(), "its temporary copy");
    return result;
  }

  std::string path_;
  int64_t size_ = 0;
  ForkGuard fork_guard_;
};

bool is_plain(const HttpReply& reply) {
  const std::string encoding = reply.header("content-encoding");
  return encoding.empty() || encoding == "identity";
}

/// Google's tag also changes with an object's metadata, and its generation only with its bytes.
std::string validator_of(const HttpReply& reply) {
  for (const char* name : {"x-goog-generation", "etag", "last-modified"}) {
    if (std::string value = reply.header(name); !value.empty()) return value;
  }
  return "";
}

/// As RangeClient::stream, by a function like RangeSource::read.
template <class Read>
size_t stream_from(const Read& read, int64_t offset, size_t size, const TakeBytes& take) {
  constexpr size_t kMostBytes = size_t{4} << 20;
  const HostArray<uint8_t> bytes(std::min(size, kMostBytes));
  const size_t got = read(offset, std::span(bytes));
  if (got > bytes.size()) throw std::runtime_error(fmt::format("the reply has {} bytes", got));
  take({bytes.data(), got});
  return got;
}

/// Which of a file's bytes a reply has.
struct ContentRange {
  int64_t begin = 0;
  int64_t end = 0;
  int64_t file_size = 0;
};

/// Nothing for a whole file of unknown size.
std::optional<ContentRange> content_range(const HttpReply& reply) {
  if (reply.status == 200) {
    const std::optional<int64_t> size = parse_count(reply.header("content-length"));
    if (!size || !is_plain(reply)) return std::nullopt;
    return ContentRange{0, *size, *size};
  }
  constexpr std::string_view kUnit = "bytes ";
  const std::string text = reply.header("content-range");
  const size_t dash = text.find('-');
  const size_t slash = text.find('/');
  if (text.starts_with(kUnit) && dash < slash && slash != text.npos && is_plain(reply)) {
    const auto first = parse_count(text.substr(kUnit.size(), dash - kUnit.size()));
    const auto last = parse_count(text.substr(dash + 1, slash - dash - 1));
    const auto size = parse_count(text.substr(slash + 1));
    if (size == 0) return ContentRange{};
    if (first && last && size && *first <= *last && *last < *size) {
      return ContentRange{*first, *last + 1, *size};
    }
  }
  throw std::runtime_error("the server's reply doesn't say which of the file's bytes it has");
}

class HttpFile final : public RangeClient {
 public:
  explicit HttpFile(HttpObject object) : object_(std::move(object)) {}

  Opened open(int64_t tail_bytes) override {
    const std::unique_lock turn = await_turn(opening_);
    if (size_ >= 0) return {size_};
    try {
      if (!has_fallen_back_) return fetch_tail(tail_bytes);
    } catch (const std::runtime_error&) {
      if (!object_.fallback.size) throw;
      has_fallen_back_ = true;
    }
    return {size_ = object_.fallback.size()};
  }

  size_t stream(int64_t offset, size_t size, const TakeBytes& take) override {
    if (has_fallen_back_) return stream_from(object_.fallback.read, offset, size, take);
    while (!has_copy_) {
      Wanted wanted{.offset = offset, .size = size, .take = take};
      const HttpReply reply = get(fmt::format("{}-{}", offset, offset + size - 1), wanted);
      if (reply.status == 412 || reply.status == 416) object_.version->fail();
      if (!reply.is_success()) reply.fail();
      if (reply.status == 206) return wanted.filled;
      await_turn(copying_).unlock();
    }
    return stream_from(std::bind_front(&TemporaryCopy::read, copy_.get()), offset, size, take);
  }

 private:
  struct Wanted {
    /// If unset, it becomes that of the reply.
    std::optional<int64_t> offset;
    size_t size = 0;
    const TakeBytes& take;
    size_t filled = 0;
  };

  /// Where requests go. Redirects are followed once, and not for each range.
  struct Location {
    HttpRequest request;
    bool has_worked = false;
  };

  Opened fetch_tail(int64_t bytes) {
    constexpr int64_t kLongestTail = 4 << 20;
    const int64_t likely = object_.likely_size;
    // A footer grows with its file's row groups.
    bytes = std::max(bytes, std::min(likely / 1024, kLongestTail));
    Opened opened;
    const TakeBytes keep = [&](std::span<const uint8_t> piece) {
      opened.bytes.append(reinterpret_cast<const char*>(piece.data()), piece.size());
    };
    Wanted wanted{.size = static_cast<size_t>(bytes), .take = keep};
    // Azure, for one, takes no range that counts from the end.
    const HttpReply reply =
        get(likely > 0 ? fmt::format("{}-{}", std::max<int64_t>(likely - bytes, 0), likely - 1)
                       : fmt::format("-{}", bytes),
            wanted);
    // What servers answer that take ranges, but not that one.
    const bool is_refused = reply.status == 400 || reply.status == 416 || reply.status == 501 ||
                            (reply.status == 404 && reply.error_code().empty());
    if (is_refused) {
      wanted.offset = 0;
      wanted.size = 1;
      const HttpReply first = get("0-0", wanted);
      if (first.status == 416) {
        see(0, first);
      } else if (!first.is_success()) {
        first.fail();
      }
    } else if (!reply.is_success()) {
      reply.fail();
    }
    opened.latency = latency_.load();
    opened.offset = wanted.offset.value_or(0);
    opened.size = size_ = object_.version->get().value_or(PinnedVersion::Version{-1, ""}).first;
    return opened;
  }

  void see(int64_t size, const HttpReply& reply) const {
    object_.version->see({size, validator_of(reply)});
  }

  /// A successful reply's bytes are passed on, or, if it has the whole file, go to a copy.
  HttpReply get(const std::string& range, Wanted& wanted) {
    const bool is_tail = !wanted.offset;
    std::unique_lock copier(copying_, std::defer_lock);
    std::unique_ptr<TemporaryCopy> copy;
    ContentRange left;
    HttpCall call{.headers = {"Range: bytes=" + range}};
    if (const Clock::duration latency = latency_; latency != Clock::duration()) {
      call.patience = std::max<std::chrono::milliseconds>(
          2s, 8 * std::chrono::ceil<std::chrono::milliseconds>(latency));
    }
    const Clock::time_point start = Clock::now();
    const auto rate = [&] {
      return static_cast<double>(wanted.filled) /
             std::chrono::duration<double>(Clock::now() - start).count();
    };
    call.on_start = [&](const HttpReply& reply) {
      latency_ = reply.latency;
      copy.reset();
      const std::optional<ContentRange> told = content_range(reply);
      if (told) see(told->file_size, reply);
      if (!told || (reply.status == 200 && !is_tail)) {
        if ((!copier && !copier.try_lock()) || has_copy_) return false;
        copy = std::make_unique<TemporaryCopy>();
        return true;
      }
      left = *told;
      if (is_tail) wanted.offset = left.begin;
      // Some servers, such as Azure's, ignore only a range that counts from the end.
      if (is_tail) return left.end != 0 && std::cmp_less_equal(left.end - left.begin, wanted.size);
      if (*wanted.offset >= left.begin && *wanted.offset < left.end) return true;
      throw std::runtime_error(fmt::format("the server sent bytes from {} on instead", left.begin));
    };
    call.on_bytes = [&](std::string_view bytes) {
      if (copy != nullptr) {
        copy->append(bytes);
        return true;
      }
      if (std::ssize(bytes) > left.end - left.begin) {
        throw std::runtime_error("the server's reply is longer than it says");
      }
      const auto early = std::clamp<int64_t>(*wanted.offset - left.begin, 0, std::ssize(bytes));
      left.begin += std::ssize(bytes);
      const size_t taken = std::min(bytes.size() - early, wanted.size - wanted.filled);
      wanted.take({reinterpret_cast<const uint8_t*>(bytes.data()) + early, taken});
      wanted.filled += taken;
      // A straggler is cut off, so that its rest is asked for on another connection.
      const bool straggles = !is_tail && wanted.filled != 0 &&
                             Clock::now() - start > call.patience && 8 * rate() < last_rate_;
      return early + taken == bytes.size() && !straggles;
    };
    call.is_enough = [&] { return wanted.filled != 0; };
    HttpReply reply = send(call);
    last_rate_ = rate();
    if (copy != nullptr && reply.status == 200) {
      see(copy->size(), reply);
      copy_ = std::move(copy);
      has_copy_ = true;
    }
    return reply;
  }

  /// Credentials, or a redirect's signed URL, that have worked and then fail are renewed.
  HttpReply send(const HttpCall& call) {
    for (std::shared_ptr<const Location> stale;;) {
      const std::shared_ptr<const Location> from = location_other_than(stale);
      HttpRequest request = from->request;
      HttpCall pinned = call;
      // A server that only redirects may have other tags. If-Match takes no weak one.
      if (const auto version = object_.version->get();
          from->has_worked && version && version->second.starts_with('"')) {
        pinned.headers.push_back("If-Match: " + version->second);
      }
      HttpReply reply = http_get(request, pinned);
      if (reply.is_success() && !from->has_worked) {
        const std::scoped_lock lock(mutex_);
        location_ = std::make_shared<Location>(Location{std::move(request), true});
      }
      const bool may_have_expired =
          (reply.status >= 400 && reply.status <= 404) || reply.status == 410;
      if (!may_have_expired || !from->has_worked || stale != nullptr) return reply;
      stale = from;
    }
  }

  std::shared_ptr<const Location> location_other_than(
      const std::shared_ptr<const Location>& stale) {
    std::unique_lock lock(mutex_);
    if (location_ != stale) return location_;
    lock.unlock();
    const std::unique_lock turn = await_turn(locating_);
    lock.lock();
    if (location_ != stale) return location_;
    lock.unlock();
    auto fresh = std::make_shared<const Location>(Location{object_.locate()});
    lock.lock();
    return location_ = std::move(fresh);
  }

  HttpObject object_;
  std::atomic<bool> has_fallen_back_ = false;
  /// How long the latest reply took to start.
  std::atomic<Clock::duration> latency_{};
  /// Of the last reply, in bytes a second.
  std::atomic<double> last_rate_ = 0;

  /// These three are held for the length of a request.
  std::mutex opening_;
  std::mutex locating_;
  std::mutex copying_;
  int64_t size_ = -1;
  std::unique_ptr<TemporaryCopy> copy_;
  std::atomic<bool> has_copy_ = false;

  std::mutex mutex_;
  std::shared_ptr<const Location> location_;
};

}  // namespace

std::optional<PinnedVersion::Version> PinnedVersion::get() const {
  const std::scoped_lock lock(mutex_);
  return version_;
}

void PinnedVersion::see(const Version& version) {
  const std::scoped_lock lock(mutex_);
  if (!version_) version_ = version;
  if (version_ != version) fail();
}

void PinnedVersion::fail() const {
  throw std::runtime_error(is_planned_ ? "the file has changed since the plan was made"
                                       : "the file has changed while it was read");
}

RangeSource http_source(std::string name, HttpObject object) {
  const auto file = std::make_shared<HttpFile>(std::move(object));
  return {.name = std::move(name),
          .size = [file] { return file->open(1).size; },
          .read = ReadByClient{file},
          .concurrency = most_connections(),
          // A store gives one connection about 100 MB/s, so this takes five times its latency.
          .request_bytes = int64_t{16} << 20};
}

}  // namespace parquetry
