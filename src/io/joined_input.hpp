// Many files as one Input, so that their pages are fetched and decompressed together.
#pragma once

#include <vector>

#include "io/input.hpp"

namespace parquetry {

/// Files end to end.
class JoinedInput final : public Input {
 public:
  /// There is at least one. Neighbours that are the same file count once.
  explicit JoinedInput(std::span<const Input* const> files);

  /// Where the file with this index starts.
  [[nodiscard]] int64_t start_of(size_t file) const { return given_starts_[file]; }

  [[nodiscard]] std::string name() const override { return inputs_[0]->name(); }
  [[nodiscard]] int64_t size() const override { return starts_.back(); }
  void read(int64_t offset, std::span<uint8_t> target) const override;
  [[nodiscard]] const uint8_t* in_place(DeviceId device) const override {
    return inputs_.size() == 1 ? inputs_[0]->in_place(device) : nullptr;
  }
  [[nodiscard]] bool is_remote() const override { return is_remote_; }
  [[nodiscard]] bool decrypts() const override { return decrypts_; }
  [[nodiscard]] Place locate(int64_t offset) const override;

 private:
  /// The last, for what lies past the end.
  [[nodiscard]] size_t file_at(int64_t offset) const;

  std::vector<const Input*> inputs_;
  /// For each input, and the end.
  std::vector<int64_t> starts_{0};
  std::vector<int64_t> given_starts_;
  bool is_remote_ = false;
  bool decrypts_ = false;
};

}  // namespace parquetry
