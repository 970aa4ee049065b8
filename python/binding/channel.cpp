// Byte ranges that Python fetches. The library's threads never take the GIL: they post requests,
// which Python's own threads answer. So a read can always be given up, whatever Python is doing.
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "api/files.hpp"
#include "base/waiting.hpp"
#include "binding.hpp"
#include "interpreter.hpp"
#include "parquetry/error.hpp"

namespace parquetry::python {
namespace {

/// For a range of a file; with an empty target, for its size, or else for its `location`.
class Request {
 public:
  Request(size_t file, int64_t offset, std::span<uint8_t> target, HttpRequest* location = nullptr)
      : file(file), offset(offset), size(target.size()), target_(target), location_(location) {}

  const size_t file;
  const int64_t offset;
  const size_t size;

  /// If the wait is interrupted, an answer still has this long to come.
  int64_t await(std::chrono::milliseconds grace) {
    std::unique_lock lock(mutex_);
    try {
      wait_until(answered_, lock, [&] { return ended_; });
    } catch (...) {
      if (!lock) lock.lock();
      wanted_ = false;
      answered_.wait_for(lock, grace, [&] { return ended_; });
      throw;
    }
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
    return result_;
  }

  bool is_wanted() {
    const std::scoped_lock lock(mutex_);
    return wanted_;
  }

  [[nodiscard]] bool wants_location() const { return location_ != nullptr; }

  /// `aws` is the region, the key's ID, its secret and the session's token.
  void give_location(const std::string& url, const std::vector<std::string>& headers,
                     const std::optional<std::array<std::string, 4>>& aws,
                     const std::string& ca_file) {
    end([&] {
      *location_ = {.url = url, .headers = headers, .ca_file = ca_file};
      if (aws) location_->aws = {(*aws)[0], (*aws)[1], (*aws)[2], (*aws)[3]};
    });
  }

  void give_size(int64_t bytes) {
    end([&] { result_ = bytes; });
  }

  /// More bytes than were asked for are counted and not copied, which the library refuses.
  void give_bytes(const std::vector<nb::bytes>& pieces) {
    end([&] {
      size_t done = 0;
      for (const nb::bytes& piece : pieces) {
        if (done + piece.size() <= size)
          std::memcpy(target_.data() + done, piece.data(), piece.size());
        done += piece.size();
      }
      result_ = static_cast<int64_t>(done);
    });
  }

  void fail(const nb::bytes& text, nb::object cause) {
    auto failure = std::make_exception_ptr(PythonFailure(text.c_str(), std::move(cause)));
    end([&] { failure_ = std::move(failure); });
  }

 private:
  template <class Answer>
  void end(const Answer& answer) {
    const std::scoped_lock lock(mutex_);
    if (wanted_ && !ended_) answer();
    ended_ = true;
    answered_.notify_one();
  }

  std::span<uint8_t> target_;
  HttpRequest* location_;
  std::mutex mutex_;
  std::condition_variable answered_;
  bool wanted_ = true;
  bool ended_ = false;
  int64_t result_ = 0;
  std::exception_ptr failure_;
};

/// Its descriptor becomes readable when take() has news.
class Mailbox {
 public:
  Mailbox() : descriptor_(eventfd(0, EFD_CLOEXEC)) {
    if (descriptor_ < 0) {
      throw SourceError("no byte range can be requested: " +
                        std::generic_category().message(errno));
    }
  }
  Mailbox(const Mailbox&) = delete;
  Mailbox& operator=(const Mailbox&) = delete;
  ~Mailbox() { close(descriptor_); }

  [[nodiscard]] int descriptor() const { return descriptor_; }

  void post(std::shared_ptr<Request> request) {
    const std::scoped_lock lock(mutex_);
    requests_.push_back(std::move(request));
    eventfd_write(descriptor_, 1);
  }

  void shut() {
    shut_ = true;
    eventfd_write(descriptor_, 1);
  }

  /// Nothing once it is shut.
  std::optional<std::vector<std::shared_ptr<Request>>> take() {
    const std::scoped_lock lock(mutex_);
    if (shut_) return std::nullopt;
    return std::exchange(requests_, {});
  }

 private:
  int descriptor_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<Request>> requests_;
  std::atomic<bool> shut_ = false;
};

struct VersionHandle {
  /// A validator need not be UTF-8.
  using Version = std::pair<int64_t, nb::bytes>;

  explicit VersionHandle(const std::optional<Version>& planned) {
    std::optional<PinnedVersion::Version> version;
    if (planned) version = {planned->first, {planned->second.c_str(), planned->second.size()}};
    pinned = std::make_shared<PinnedVersion>(std::move(version));
  }

  [[nodiscard]] std::optional<Version> get() const {
    const std::optional<PinnedVersion::Version> version = pinned->get();
    if (!version) return std::nullopt;
    return Version{version->first, nb::bytes(version->second.data(), version->second.size())};
  }

  std::shared_ptr<PinnedVersion> pinned;
};

/// Makes sources. When it and they are all gone, its mailbox is shut.
class Channel {
 public:
  [[nodiscard]] std::shared_ptr<Mailbox> mailbox() const { return mailbox_; }

  /// A `borrowed` file is one that the caller may use again as soon as the read has ended.
  [[nodiscard]] HeldSource source(size_t file, const nb::bytes& name, const nb::bytes& folders,
                                  bool borrowed) const {
    const std::chrono::milliseconds grace{borrowed ? 2000 : 0};
    const auto ask = [=, mailbox = open_](int64_t offset, std::span<uint8_t> target) {
      const auto request = std::make_shared<Request>(file, offset, target);
      mailbox->post(request);
      return request->await(grace);
    };
    RangeSource ranges{.name = {name.c_str(), name.size()},
                       .size = [ask] { return ask(0, {}); },
                       .read = ask,
                       .folders = {folders.c_str(), folders.size()}};
    if (borrowed) ranges.concurrency = 1;
    return {std::move(ranges)};
  }

  /// Python tells where the file is, and the library fetches it. If the first request fails and
  /// it `has_fallback`, Python fetches it too.
  [[nodiscard]] HeldSource http_source(size_t file, const nb::bytes& name, const nb::bytes& folders,
                                       const VersionHandle& version, int64_t likely_size,
                                       bool has_fallback) const {
    const auto locate = [file, mailbox = open_] {
      HttpRequest location;
      const auto request = std::make_shared<Request>(file, 0, std::span<uint8_t>(), &location);
      mailbox->post(request);
      request->await({});
      return location;
    };
    const auto python = std::get<RangeSource>(source(file, name, folders, false).source);
    RangeSource ranges = parquetry::http_source(
        python.name, {locate, version.pinned, likely_size, has_fallback ? python : RangeSource()});
    ranges.folders = python.folders;
    return {std::move(ranges)};
  }

 private:
  std::shared_ptr<Mailbox> mailbox_ = std::make_shared<Mailbox>();
  std::shared_ptr<Mailbox> open_{mailbox_.get(),
                                 [kept = mailbox_](Mailbox* /*same*/) { kept->shut(); }};
};

}  // namespace

nb::object python_cause(const std::exception& error) {
  try {
    std::rethrow_if_nested(error);
  } catch (const PythonFailure& failure) {
    return nb::borrow(failure.cause());
  } catch (const HttpError& failure) {
    using enum HttpError::Kind;
    const nb::handle type = failure.kind == kConnection ? PyExc_ConnectionError
                            : failure.kind == kDenied   ? PyExc_PermissionError
                            : failure.kind == kMissing  ? PyExc_FileNotFoundError
                                                        : PyExc_OSError;
    return type(decode(failure.what()));
  } catch (...) {  // NOLINT(bugprone-empty-catch): not Python's
  }
  return {};
}

void bind_channel(nb::module_& module) {
  nb::class_<Request>(module, "Request")
      .def_ro("file", &Request::file)
      .def_ro("offset", &Request::offset)
      .def_ro("size", &Request::size)
      .def("is_wanted", &Request::is_wanted)
      .def("wants_location", &Request::wants_location)
      .def("give_location", &Request::give_location, nb::arg(), nb::arg(), nb::arg().none(),
           nb::arg())
      .def("give_size", &Request::give_size)
      .def("give_bytes", &Request::give_bytes)
      .def("fail", &Request::fail);
  nb::class_<Mailbox>(module, "Mailbox")
      .def("fileno", &Mailbox::descriptor)
      .def("take", &Mailbox::take);
  nb::class_<VersionHandle>(module, "PinnedVersion")
      .def(nb::init<const std::optional<VersionHandle::Version>&>(), nb::arg().none())
      .def("get", &VersionHandle::get);
  nb::class_<Channel>(module, "Channel")
      .def(nb::init<>())
      .def("mailbox", &Channel::mailbox)
      .def("source", &Channel::source)
      .def("http_source", &Channel::http_source);
}

}  // namespace parquetry::python
