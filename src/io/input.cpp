#include "io/input.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <ctime>
#include <optional>
#include <system_error>
#include <thread>

#include "base/text.hpp"
#include "device/gpu.hpp"
#include "io/range_input.hpp"
#include "io/url.hpp"
#include "parquetry/error.hpp"

namespace parquetry {

void check_range(const Input& input, int64_t offset, size_t bytes) {
  if (offset >= 0 && offset <= input.size() &&
      bytes <= static_cast<size_t>(input.size() - offset)) {
    return;
  }
  throw InternalError(fmt::format("{}: {} bytes at offset {} lie outside its {} bytes",
                                  input.name(), bytes, offset, input.size()));
}

Directory directory_for(std::span<const Source> sources, const char* directory) {
  for (const Source& source : sources) {
    const auto* path = std::get_if<std::filesystem::path>(&source);
    if (path == nullptr || path->is_absolute() || is_url(source)) continue;
    auto opened = std::make_shared<Descriptor>(-1);
    opened->number = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (opened->number >= 0) return opened;
    throw SourceError(std::generic_category().message(errno), {path->native()});
  }
  return nullptr;
}

namespace {

using Status = struct stat;

bool operator==(const timespec& a, const timespec& b) {
  return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

/// Before 6.13, Linux stamps files by a clock that ticks every 1 to 10 ms. A second write within
/// the same tick would leave no trace, so a file that was written just now is read in the next.
void await_next_tick(const timespec& stamp) {
  for (timespec now{}; clock_gettime(CLOCK_REALTIME_COARSE, &now) == 0 && now == stamp;) {
    std::this_thread::sleep_for(std::chrono::microseconds(250));
  }
}

/// Not mapped, since a mapped file that shrinks kills the process.
class FileInput final : public Input {
 public:
  FileInput(const std::filesystem::path& path, Directory directory)
      : name_(path.native()),
        directory_(std::move(directory)),
        file_(std::in_place, open_path()),
        first_(status_of(*file_)) {
    if (S_ISDIR(first_.st_mode)) fail(EISDIR);
    if (!S_ISREG(first_.st_mode)) fail("not a regular file; read it into memory first");
    await_next_tick(first_.st_ctim);
  }

  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] int64_t size() const override { return first_.st_size; }
  [[nodiscard]] const uint8_t* in_place(DeviceId /*device*/) const override { return nullptr; }
  [[nodiscard]] Version version() const override {
    return {static_cast<int64_t>(first_.st_ino), first_.st_mtim.tv_sec, first_.st_mtim.tv_nsec};
  }

  void close_between_reads() override { file_.reset(); }

  void read(int64_t offset, std::span<uint8_t> target) const override {
    check_range(*this, offset, target.size());
    if (file_) return read_from(*file_, offset, target);
    read_from(Descriptor(open_path()), offset, target);
  }

 private:
  [[nodiscard]] int open_path() const {
    // Without O_NONBLOCK, opening a named pipe would wait for a writer.
    const int number = TEMP_FAILURE_RETRY(
        openat(number_of(directory_), name_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (number < 0) fail(errno);
    return number;
  }

  [[nodiscard]] Status status_of(const Descriptor& file) const {
    Status status{};
    if (fstat(file.number, &status) != 0) fail(errno);
    return status;
  }

  void read_from(const Descriptor& file, int64_t offset, std::span<uint8_t> target) const {
    while (!target.empty()) {
      const ssize_t got =
          TEMP_FAILURE_RETRY(pread(file.number, target.data(), target.size(), offset));
      if (got < 0) fail(errno);
      if (got == 0) break;
      offset += got;
      target = target.subspan(got);
    }
    // A write stamps the file before it changes a byte, so this vouches for all that was read.
    if (target.empty() && is_first_version(file)) return;
    if (!target.empty() || status_of(file).st_size < size()) {
      fail(fmt::format("the file shrank from {} bytes while it was read", size()));
    }
    // A rename in progress shows its stamp a moment before it shows its reason.
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    if (!is_first_version(file)) fail("the file has changed while it was read");
  }

  [[nodiscard]] bool is_first_version(const Descriptor& file) const {
    const Status now = status_of(file);
    if (!is_same_inode(now) || now.st_size != first_.st_size || now.st_mtim != first_.st_mtim) {
      return false;
    }
    // A writer may set the time of modification back, as `cp -p` can, but not the time of change.
    return now.st_ctim == first_.st_ctim || has_new_attributes(now) || has_moved();
  }

  [[nodiscard]] bool is_same_inode(const Status& now) const {
    return now.st_dev == first_.st_dev && now.st_ino == first_.st_ino;
  }

  [[nodiscard]] bool has_new_attributes(const Status& now) const {
    return now.st_nlink != first_.st_nlink || now.st_mode != first_.st_mode ||
           now.st_uid != first_.st_uid || now.st_gid != first_.st_gid;
  }

  [[nodiscard]] bool has_moved() const {
    Status named{};
    return fstatat(number_of(directory_), name_.c_str(), &named, 0) != 0 || !is_same_inode(named);
  }

  [[noreturn]] void fail(int error) const { fail(std::generic_category().message(error)); }
  [[noreturn]] void fail(const std::string& cause) const { throw SourceError(cause, {name_}); }

  std::string name_;
  Directory directory_;
  std::optional<Descriptor> file_;
  Status first_;
};

class BufferInput : public Input {
 public:
  [[nodiscard]] int64_t size() const final { return size_; }

  [[nodiscard]] const uint8_t* in_place(DeviceId device) const final {
    return device.ordinal == home_.ordinal ? data_ : nullptr;
  }

 protected:
  BufferInput(const void* data, size_t size, DeviceId home)
      : data_(static_cast<const uint8_t*>(data)), size_(static_cast<int64_t>(size)), home_(home) {
    if (size_ < 0) throw std::invalid_argument("the buffer's size is negative");
    if (data == nullptr && size != 0) throw std::invalid_argument("the buffer's address is null");
  }

  const uint8_t* data_;
  int64_t size_;
  DeviceId home_;
};

class HostInput final : public BufferInput {
 public:
  explicit HostInput(HostBuffer buffer) : BufferInput(buffer.data, buffer.size, DeviceId{}) {}

  [[nodiscard]] std::string name() const override { return "<bytes>"; }

  void read(int64_t offset, std::span<uint8_t> target) const override {
    check_range(*this, offset, target.size());
    std::copy_n(data_ + offset, target.size(), target.data());
  }
};

class GpuInput final : public BufferInput {
 public:
  GpuInput(GpuBuffer buffer, Stream stream)
      : BufferInput(buffer.data, buffer.size,
                    buffer.data == nullptr ? DeviceId{} : gpu_holding(buffer.data)),
        stream_(stream) {}

  [[nodiscard]] std::string name() const override { return "<GPU buffer>"; }

  void read(int64_t offset, std::span<uint8_t> target) const override {
    check_range(*this, offset, target.size());
    if (target.empty()) return;
    copy_from_gpu(home_, written_ ? std::nullopt : std::optional(stream_), data_ + offset, target);
    written_ = true;
  }

 private:
  Stream stream_;
  /// The caller's work on the buffer has finished, so copies needn't queue behind our own kernels.
  mutable std::atomic<bool> written_ = false;
};

}  // namespace

std::unique_ptr<Input> open_input(const Source& source, Stream stream, Directory directory) {
  if (const auto* host = std::get_if<HostBuffer>(&source))
    return std::make_unique<HostInput>(*host);
  if (const auto* gpu = std::get_if<GpuBuffer>(&source)) {
    return std::make_unique<GpuInput>(*gpu, stream);
  }
  if (const auto* ranges = std::get_if<RangeSource>(&source)) {
    return std::make_unique<RangeInput>(*ranges);
  }
  if (std::holds_alternative<PlannedSource>(source)) {
    throw std::invalid_argument("a split or a table is not a file");
  }
  const auto& path = std::get<std::filesystem::path>(source);
  if (is_url(source)) return std::make_unique<RangeInput>(url_source(path));
  if (path.native().find('\0') != std::string::npos) {
    throw std::invalid_argument("the path holds a null character: " + printable(path.native()));
  }
  if (directory == nullptr) directory = directory_for({&source, 1});
  return std::make_unique<FileInput>(path, std::move(directory));
}

}  // namespace parquetry
