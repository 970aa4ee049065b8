// Parquet's modular encryption: a file's keys, and the modules that they decrypt.
#pragma once

#include <exception>
#include <map>
#include <span>
#include <string>

#include "format/aes.hpp"
#include "format/footer.hpp"
#include "parquetry/error.hpp"
#include "parquetry/keys.hpp"

namespace parquetry {

/// The parts that are encrypted one by one, with the values that the format gives them.
enum class ModuleType : uint8_t {
  kFooter = 0,
  kColumnMetadata = 1,
  kDataPage = 2,
  kDictionaryPage = 3,
  kDataPageHeader = 4,
  kDictionaryPageHeader = 5,
  kColumnIndex = 6,
  kOffsetIndex = 7,
  kBloomHeader = 8,
  kBloomBitset = 9,
};

/// A module is authenticated together with its place, so it can't be moved.
struct ModuleId {
  ModuleType type = ModuleType::kFooter;
  size_t group = 0;
  uint32_t column = 0;
  /// Among the chunk's data pages.
  uint32_t page = 0;
};

/// A module starts with the number of its further bytes.
inline constexpr uint32_t kModuleLengthSize = 4;
/// The bytes that a module has beside its plaintext, unless it is a page under CTR.
inline constexpr uint32_t kModuleOverhead = kModuleLengthSize + kNonceSize + kTagSize;
/// The whole size of the module that starts with these bytes; 0 if they are too few to tell.
int64_t module_size(std::span<const uint8_t> start);

/// Says that a module is not authentic.
[[noreturn]] void refuse_module(ModuleType type, const ErrorLocation& location = {});

/// Any thread may use it.
class Encryption {
 public:
  /// Takes a FileMetaData's bytes, or with `encrypted` a FileCryptoMetaData's and the module after
  /// them. It fills the footer as parse_footer() does, and opens the chunks whose keys it gets.
  static void open_footer(std::span<const uint8_t> bytes, bool encrypted,
                          const Decryption& decryption, std::string_view file, Footer& footer);

  /// The bytes that a module has beside its plaintext.
  [[nodiscard]] uint32_t overhead(ModuleType type) const;
  /// CTR, which some files use for pages, finds no damage.
  [[nodiscard]] bool authenticates(ModuleType type) const;
  /// Of a chunk that is not locked. `plain` gets the module's size less its overhead. False if the
  /// module is malformed or not authentic.
  [[nodiscard]] bool decrypt(ModuleId id, std::span<const uint8_t> module, uint8_t* plain) const;
  /// The same into new memory. It throws in place of giving false.
  [[nodiscard]] std::vector<uint8_t> plaintext(ModuleId id, std::span<const uint8_t> module) const;

  /// A chunk's ColumnMetaData, if it was encrypted by itself; else empty.
  [[nodiscard]] std::span<const uint8_t> column_metadata(size_t group, uint32_t column) const {
    return chunks_[group * columns_ + column].metadata;
  }

  /// Throws the error for a locked chunk.
  [[noreturn]] static void refuse_locked(const Footer& footer, size_t group, uint32_t column);

 private:
  class Opener;

  struct Key {
    /// Empty if the caller didn't give it.
    std::string bytes;
    std::exception_ptr failure;

    [[noreturn]] void refuse(std::string_view subject, const ErrorLocation& location) const;
  };

  struct ChunkSecrets {
    const Key* key = nullptr;
    std::vector<uint8_t> metadata;
  };

  [[nodiscard]] std::string aad_of(ModuleId id) const;

  /// The AAD prefix, and the file's own identifier.
  std::string file_aad_;
  bool pages_use_ctr_ = false;
  Key footer_key_;
  /// By their metadata, and by column where that is empty.
  std::map<std::pair<std::string_view, uint32_t>, Key> column_keys_;
  size_t columns_ = 0;
  HostVector<ChunkSecrets> chunks_;
};

}  // namespace parquetry
