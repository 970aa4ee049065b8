#include "io/read_footer.hpp"

#include <fmt/format.h>

#include <cstring>

#include "base/lanes/loads.hpp"
#include "format/encryption.hpp"
#include "parquetry/error.hpp"

namespace parquetry {
namespace {

constexpr std::string_view kMagic = "PAR1";
constexpr std::string_view kEncryptedMagic = "PARE";
/// The footer's length, and the magic.
constexpr int64_t kTrailerSize = 4 + kMagicSize;

/// As all magics that have been proposed are, such as PARX and PAR3.
bool is_like_magic(std::string_view text) {
  const char last = text.back();
  return text.starts_with("PAR") && ((last >= '1' && last <= '9') || (last >= 'A' && last <= 'Z'));
}

std::string_view magic_at(const uint8_t* bytes) {
  return {reinterpret_cast<const char*>(bytes), kMagicSize};
}

[[noreturn]] void refuse_ending(const Input& input, std::string_view ending) {
  uint8_t bytes[kMagicSize];
  input.read(0, bytes);
  const std::string_view head = magic_at(bytes);
  if (is_like_magic(head) && is_like_magic(ending)) {
    throw UnsupportedError(fmt::format(
        "the footer's magic is {}, and parquetry reads only those of PAR1 and PARE", ending));
  }
  if (head == kMagic || head == kEncryptedMagic) {
    throw CorruptFileError(
        fmt::format("the file starts with {} but doesn't end with it: it may be cut short", head));
  }
  throw CorruptFileError("not a Parquet file: it neither starts nor ends with PAR1");
}

/// The footer's length, from the trailer that lies just before `end`.
int64_t footer_size(const Input& input, const uint8_t* end) {
  const std::string_view magic = magic_at(end - kMagicSize);
  if (magic != kMagic && magic != kEncryptedMagic) refuse_ending(input, magic);
  const int64_t size = load_u32(end - kTrailerSize);
  if (size > input.size() - kTrailerSize - kMagicSize) {
    throw CorruptFileError(
        fmt::format("a footer of {} bytes doesn't fit a file of {}", size, input.size()));
  }
  if (size > kMaxFooterBytes) {
    throw LimitError(
        fmt::format("the footer has {} bytes, and the limit is {}", size, kMaxFooterBytes));
  }
  return size;
}

/// The footer's bytes, which the trailer follows: in place if the host can read them there, else in
/// `storage`.
std::span<const uint8_t> load_footer(const Input& input, int64_t tail_size,
                                     HostArray<uint8_t>& storage) {
  const int64_t file_size = input.size();
  if (file_size < kMagicSize + kTrailerSize) {
    throw CorruptFileError(fmt::format("not a Parquet file: it has only {} bytes", file_size));
  }
  const uint8_t* file = input.in_place(DeviceId{});
  const int64_t held = file != nullptr ? file_size : min_of(file_size, tail_size);
  if (file == nullptr) {
    storage = HostArray<uint8_t>(held);
    input.read(file_size - held, {storage.data(), static_cast<size_t>(held)});
  }
  const uint8_t* tail = file != nullptr ? file : storage.data();
  const int64_t size = footer_size(input, tail + held);
  const int64_t missing = size + kTrailerSize - held;
  if (missing <= 0) return {tail - missing, static_cast<size_t>(size)};

  HostArray<uint8_t> whole(missing + held);
  input.read(file_size - held - missing, {whole.data(), static_cast<size_t>(missing)});
  std::memcpy(whole.data() + missing, tail, held);
  storage = std::move(whole);
  return {storage.data(), static_cast<size_t>(size)};
}

}  // namespace

void fill_footer(Footer& footer, const Input& input, int64_t tail_size,
                 const Decryption& decryption) {
  const std::span<const uint8_t> bytes = load_footer(input, tail_size, footer.storage);
  footer.offset = input.size() - kTrailerSize - std::ssize(bytes);
  const bool encrypted = magic_at(bytes.data() + bytes.size() + 4) == kEncryptedMagic;
  Encryption::open_footer(bytes, encrypted, decryption, input.name(), footer);
}

Footer read_footer(const Input& input, int64_t tail_size, const Decryption& decryption) {
  Footer footer;
  fill_footer(footer, input, tail_size, decryption);
  return footer;
}

}  // namespace parquetry
