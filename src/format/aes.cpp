#include "format/aes.hpp"

#include <fmt/format.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/host_vector.hpp"
#include "parquetry/error.hpp"

namespace parquetry {
namespace {

enum class Mode : uint8_t { kGcm, kCtr };

void require(bool succeeded) {
  if (!succeeded) throw UnsupportedError("the file is encrypted, and OpenSSL fails to run AES");
}

/// Fetched once, as that takes a lock and longer than a page header's decryption.
const EVP_CIPHER* cipher_for(Mode mode, std::string_view key) {
  const auto fetch = [](const char* name) { return EVP_CIPHER_fetch(nullptr, name, nullptr); };
  static const EVP_CIPHER* const kCiphers[2][3] = {
      {fetch("AES-128-GCM"), fetch("AES-192-GCM"), fetch("AES-256-GCM")},
      {fetch("AES-128-CTR"), fetch("AES-192-CTR"), fetch("AES-256-CTR")}};
  check_key_size(key.size());
  return kCiphers[static_cast<size_t>(mode)][key.size() / 8 - 2];
}

std::span<const uint8_t> bytes_of(std::string_view text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

class Cipher {
 public:
  Cipher(Mode mode, std::string_view key, const uint8_t* iv, bool encrypts) {
    require(context_ != nullptr &&
            EVP_CipherInit_ex2(context_.get(), cipher_for(mode, key), bytes_of(key).data(), iv,
                               encrypts ? 1 : 0, nullptr) == 1);
  }

  /// With no target, the bytes are additional authenticated data.
  void update(std::span<const uint8_t> bytes, uint8_t* target) {
    int size = 0;
    require(bytes.empty() || EVP_CipherUpdate(context_.get(), target, &size, bytes.data(),
                                              static_cast<int>(bytes.size())) == 1);
  }

  void control_tag(int action, std::array<uint8_t, kTagSize>& tag) {
    require(EVP_CIPHER_CTX_ctrl(context_.get(), action, kTagSize, tag.data()) == 1);
  }

  [[nodiscard]] bool finish() {
    uint8_t rest[kTagSize];
    int size = 0;
    return EVP_CipherFinal_ex(context_.get(), rest, &size) == 1;
  }

 private:
  std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> context_{EVP_CIPHER_CTX_new(),
                                                                           EVP_CIPHER_CTX_free};
};

}  // namespace

void check_key_size(size_t size) {
  if (size == 16 || size == 24 || size == 32) return;
  throw std::invalid_argument(
      fmt::format("a key must have 16, 24 or 32 bytes, and one has {}", size));
}

bool decrypt_gcm(std::string_view key, std::string_view aad, std::span<const uint8_t> sealed,
                 uint8_t* plain) {
  if (sealed.size() < kNonceSize + kTagSize) return false;
  Cipher cipher(Mode::kGcm, key, sealed.data(), false);
  cipher.update(bytes_of(aad), nullptr);
  cipher.update(sealed.subspan(kNonceSize, sealed.size() - kNonceSize - kTagSize), plain);
  std::array<uint8_t, kTagSize> tag{};
  std::ranges::copy(sealed.last(kTagSize), tag.begin());
  cipher.control_tag(EVP_CTRL_GCM_SET_TAG, tag);
  return cipher.finish();
}

void decrypt_ctr(std::string_view key, std::span<const uint8_t> sealed, uint8_t* plain) {
  // The counter after the nonce starts at 1.
  std::array<uint8_t, 16> iv{};
  std::copy_n(sealed.begin(), kNonceSize, iv.begin());
  iv.back() = 1;
  Cipher(Mode::kCtr, key, iv.data(), false).update(sealed.subspan(kNonceSize), plain);
}

bool is_signed(std::string_view key, std::string_view aad,
               std::span<const uint8_t> text_and_signature) {
  if (text_and_signature.size() < kNonceSize + kTagSize) return false;
  const auto signature = text_and_signature.last(kNonceSize + kTagSize);
  const auto text = text_and_signature.first(text_and_signature.size() - signature.size());
  Cipher cipher(Mode::kGcm, key, signature.data(), true);
  cipher.update(bytes_of(aad), nullptr);
  cipher.update(text, HostArray<uint8_t>(text.size()).data());
  require(cipher.finish());
  std::array<uint8_t, kTagSize> tag{};
  cipher.control_tag(EVP_CTRL_GCM_GET_TAG, tag);
  return CRYPTO_memcmp(tag.data(), signature.data() + kNonceSize, kTagSize) == 0;
}

}  // namespace parquetry
