// AES in the two modes that Parquet uses. Keys have 16, 24 or 32 bytes, and texts under 2 GiB.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace parquetry {

inline constexpr uint32_t kNonceSize = 12;
inline constexpr uint32_t kTagSize = 16;

/// Throws std::invalid_argument unless it is one of AES's.
void check_key_size(size_t size);

/// `sealed` is a nonce, a ciphertext and a tag. False if it isn't authentic: what has then been
/// written to `plain` must not be used.
[[nodiscard]] bool decrypt_gcm(std::string_view key, std::string_view aad,
                               std::span<const uint8_t> sealed, uint8_t* plain);

/// `sealed` is a nonce and a ciphertext.
void decrypt_ctr(std::string_view key, std::span<const uint8_t> sealed, uint8_t* plain);

/// Whether a text is followed by a nonce, and by the tag that encrypting it with GCM gives.
[[nodiscard]] bool is_signed(std::string_view key, std::string_view aad,
                             std::span<const uint8_t> text_and_signature);

}  // namespace parquetry
