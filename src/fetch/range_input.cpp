#include "fetch/range_input.hpp"

#include <fmt/format.h>

#include <mutex>

#include "footer/printable.hpp"
#include "parquetry/error.hpp"

namespace parquetry {
namespace {

class RangeInput final : public Input {
 public:
  explicit RangeInput(const RangeSource& source)
      : source_(source), name_(printable(source.name)), size_(ask(name_, source.size)) {}

  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] int64_t size() const override { return size_; }
  [[nodiscard]] const uint8_t* in_place(DeviceId /*device*/) const override { return nullptr; }

  void read(int64_t offset, std::span<uint8_t> target) const override {
    const std::scoped_lock lock(mutex_);
    while (!target.empty()) {
      const auto part = target.first(lesser<size_t>(target.size(), source_.request_bytes));
      const auto place = fmt::format("{}, bytes {} to {}", name_, offset, offset + part.size());
      const size_t got = ask(place, [&] { return source_.read(offset, part); });
      if (got == 0 || got > part.size()) throw SourceError(fmt::format("{}: {} came", place, got));
      offset += static_cast<int64_t>(got);
      target = target.subspan(got);
    }
  }

 private:
  template <class Call>
  static auto ask(const std::string& place, const Call& call) -> decltype(call()) {
    try {
      return call();
    } catch (const std::exception& error) {
      std::throw_with_nested(SourceError(place + ": " + printable(error.what())));
    }
  }

  RangeSource source_;
  std::string name_;
  int64_t size_;
  mutable std::mutex mutex_;
};

}  // namespace

std::unique_ptr<Input> open_range_input(const RangeSource& source) {
  return std::make_unique<RangeInput>(source);
}

}  // namespace parquetry
