#include "io/joined_input.hpp"

#include <algorithm>

namespace parquetry {

JoinedInput::JoinedInput(std::span<const Input* const> files) {
  for (const Input* file : files) {
    if (inputs_.empty() || inputs_.back() != file) {
      inputs_.push_back(file);
      starts_.push_back(starts_.back() + file->size());
      is_remote_ |= file->is_remote();
      decrypts_ |= file->decrypts();
    }
    given_starts_.push_back(starts_[inputs_.size() - 1]);
  }
}

size_t JoinedInput::file_at(int64_t offset) const {
  return std::upper_bound(starts_.begin() + 1, starts_.end() - 1, offset) - starts_.begin() - 1;
}

Input::Place JoinedInput::locate(int64_t offset) const {
  const size_t file = file_at(offset);
  return {inputs_[file], offset - starts_[file]};
}

void JoinedInput::read(int64_t offset, std::span<uint8_t> target) const {
  // The last input refuses what lies past the end.
  for (size_t file = file_at(offset) + 1; !target.empty(); ++file) {
    const size_t size = file == inputs_.size()
                            ? target.size()
                            : std::min<size_t>(target.size(), starts_[file] - offset);
    inputs_[file - 1]->read(offset - starts_[file - 1], target.first(size));
    offset += static_cast<int64_t>(size);
    target = target.subspan(size);
  }
}

}  // namespace parquetry
