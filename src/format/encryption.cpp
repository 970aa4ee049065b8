#include "format/encryption.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/cancellation.hpp"
#include "base/errors.hpp"
#include "base/host_memory.hpp"
#include "format/chunk_range.hpp"
#include "format/thrift.hpp"

namespace parquetry {
namespace {

/// The members of the format's EncryptionAlgorithm union, by their ids.
constexpr uint32_t kAesGcm = 1;
constexpr uint32_t kAesGcmCtr = 2;

struct Algorithm {
  uint32_t id = 0;
  std::optional<std::string_view> aad_prefix;
  std::string_view file_id;
  bool needs_aad_prefix = false;
};

Algorithm read_algorithm(ThriftReader& reader) {
  Algorithm algorithm;
  for (ThriftField member; reader.next(member);) {
    if (member.type != Wire::kStruct || algorithm.id != 0) reader.fail();
    algorithm.id = member.id;
    for (ThriftField field; reader.next(field);) {
      if (field.tag() == tag(1, Wire::kBinary)) {
        algorithm.aad_prefix = reader.text();
      } else if (field.tag() == tag(2, Wire::kBinary)) {
        algorithm.file_id = reader.text();
      } else {
        algorithm.needs_aad_prefix |= field.tag() == tag(3, Wire::kTrue);
        reader.skip(field.type);
      }
    }
  }
  return algorithm;
}

/// What a FileCryptoMetaData says, or a FileMetaData with a signature.
struct FileCrypto {
  Algorithm algorithm;
  std::string_view key_metadata;
};

/// Both structs have the key's metadata in the field after the algorithm's.
FileCrypto read_file_crypto(ThriftReader& reader, uint32_t algorithm_id) {
  FileCrypto crypto;
  for (ThriftField field; reader.next(field);) {
    if (field.tag() == tag(algorithm_id, Wire::kStruct)) {
      crypto.algorithm = read_algorithm(reader);
    } else if (field.tag() == tag(algorithm_id + 1, Wire::kBinary)) {
      crypto.key_metadata = reader.text();
    } else {
      reader.skip(field.type);
    }
  }
  if (reader.failed() || crypto.algorithm.id == 0) {
    throw CorruptFileError("the footer's description of its encryption is malformed");
  }
  if (crypto.algorithm.id > kAesGcmCtr) {
    throw UnsupportedError(
        fmt::format("the file is encrypted with algorithm {}, and parquetry has "
                    "only AES_GCM_V1 and AES_GCM_CTR_V1",
                    crypto.algorithm.id));
  }
  return crypto;
}

/// The parts of a ColumnChunk that are about its encryption.
struct ChunkCrypto {
  bool has_own_key = false;
  std::string_view key_metadata;
  std::string_view metadata_module;
  bool has_plain_metadata = false;
};

void read_column_crypto(ThriftReader& reader, ChunkCrypto& crypto) {
  for (ThriftField member; reader.next(member);) {
    if (member.tag() != tag(2, Wire::kStruct)) {
      reader.skip(member.type);
      continue;
    }
    crypto.has_own_key = true;
    for (ThriftField field; reader.next(field);) {
      if (field.tag() == tag(2, Wire::kBinary)) {
        crypto.key_metadata = reader.text();
      } else {
        reader.skip(field.type);
      }
    }
  }
}

ChunkCrypto read_chunk_crypto(ThriftReader reader) {
  ChunkCrypto crypto;
  for (ThriftField field; reader.next(field);) {
    if (field.tag() == tag(8, Wire::kStruct)) {
      read_column_crypto(reader, crypto);
    } else if (field.tag() == tag(9, Wire::kBinary)) {
      crypto.metadata_module = reader.text();
    } else {
      crypto.has_plain_metadata |= field.tag() == tag(3, Wire::kStruct);
      reader.skip(field.type);
    }
  }
  return crypto;
}

/// Damage may hide a footer's signature from the parser, but not all that comes with one.
void require_never_signed(const Footer& footer) {
  const auto is_encrypted = [](const RowGroup& group) {
    return std::ranges::any_of(group.chunks, &Chunk::encrypted);
  };
  if (footer.trailing_bytes >= kNonceSize + kTagSize ||
      std::ranges::any_of(footer.row_groups, is_encrypted)) {
    refuse_module(ModuleType::kFooter);
  }
}

}  // namespace

class Encryption::Opener {
 public:
  Opener(const Decryption& decryption, std::string_view file, Footer& footer)
      : decryption_(decryption), file_(file), footer_(footer) {}

  void open_encrypted(std::span<const uint8_t> bytes) {
    if (!decryption_.keys) Key().refuse("the file is encrypted", {});
    ThriftReader reader(bytes.data(), bytes.size());
    start(read_file_crypto(reader, 1), "the file is encrypted");
    const std::span<const uint8_t> module = bytes.subspan(reader.position());
    HostArray<uint8_t> plain(std::max<size_t>(module.size(), kModuleOverhead) - kModuleOverhead);
    if (!own_->decrypt({}, module, plain.data())) refuse_module(ModuleType::kFooter);
    footer_.storage = std::move(plain);
    parse_footer(footer_.storage, footer_);
    open_chunks();
  }

  /// The footer is parsed.
  void open_signed(std::span<const uint8_t> bytes) {
    ThriftReader reader(bytes.data(), bytes.size());
    start(read_file_crypto(reader, 8), "the footer of the encrypted file is signed");
    if (!is_signed(own_->footer_key_.bytes, own_->aad_of({}), bytes)) {
      refuse_module(ModuleType::kFooter);
    }
    open_chunks();
  }

 private:
  void start(const FileCrypto& crypto, std::string_view subject) {
    const Algorithm& algorithm = crypto.algorithm;
    const std::optional<std::string>& given = decryption_.aad_prefix;
    if (algorithm.needs_aad_prefix && !given) {
      throw UnsupportedError(
          "the file is encrypted with an AAD prefix that it doesn't store; give it as aad_prefix");
    }
    if (given && !algorithm.needs_aad_prefix && *given != algorithm.aad_prefix.value_or("")) {
      throw CorruptFileError("the file was not written with the aad_prefix that was given");
    }
    own_->file_aad_ = given ? *given : algorithm.aad_prefix.value_or("");
    own_->file_aad_ += algorithm.file_id;
    own_->pages_use_ctr_ = algorithm.id != kAesGcm;
    own_->footer_key_ = ask({file_, "", crypto.key_metadata});
    if (own_->footer_key_.bytes.empty()) own_->footer_key_.refuse(subject, {});
  }

  [[nodiscard]] Key ask(const KeyRequest& request) const {
    throw_if_cancelled();
    try {
      std::optional<std::string> bytes = decryption_.keys(request);
      if (bytes) check_key_size(bytes->size());
      return {std::move(bytes).value_or("")};
    } catch (const std::runtime_error&) {
      return {"", std::current_exception()};
    }
  }

  const Key& column_key(std::string_view metadata, uint32_t column) {
    const auto [place, is_new] =
        own_->column_keys_.try_emplace({metadata, metadata.empty() ? column : 0});
    if (is_new) {
      place->second = ask({file_, footer_.schema.path(footer_.schema.columns[column]), metadata});
    }
    return place->second;
  }

  void open_chunks() {
    expect_heap_growth(footer_.bytes.size());
    own_->columns_ = footer_.schema.columns.size();
    own_->chunks_.resize(footer_.row_groups.size() * own_->columns_);
    footer_.encryption = own_;
    for (size_t group = 0; group < footer_.row_groups.size(); ++group) {
      for (uint32_t column = 0; column < own_->columns_; ++column) {
        locating([&] { return chunk_location(footer_, static_cast<int64_t>(group), column); },
                 [&] { open_chunk(group, column); });
      }
    }
  }

  void open_chunk(size_t group, uint32_t column) {
    Chunk& chunk = footer_.row_groups[group].chunks[column];
    if (!chunk.encrypted) return;
    const ChunkCrypto crypto = read_chunk_crypto(footer_.reader_at(chunk.position));
    ChunkSecrets& secrets = own_->chunks_[group * own_->columns_ + column];
    secrets.key =
        crypto.has_own_key ? &column_key(crypto.key_metadata, column) : &own_->footer_key_;
    if (secrets.key->bytes.empty()) return;
    if (!crypto.metadata_module.empty() || !crypto.has_plain_metadata) {
      const std::string_view module = crypto.metadata_module;
      secrets.metadata =
          own_->plaintext({ModuleType::kColumnMetadata, group, column},
                          {reinterpret_cast<const uint8_t*>(module.data()), module.size()});
      if (!parse_column_metadata(secrets.metadata, chunk)) {
        throw CorruptFileError("its decrypted metadata is malformed");
      }
    }
    chunk.locked = false;
  }

  const Decryption& decryption_;
  std::string_view file_;
  Footer& footer_;
  std::shared_ptr<Encryption> own_ = std::make_shared<Encryption>();
};

void Encryption::open_footer(std::span<const uint8_t> bytes, bool encrypted,
                             const Decryption& decryption, std::string_view file, Footer& footer) {
  if (decryption.aad_prefix && !decryption.keys) {
    throw std::invalid_argument("aad_prefix can be checked only with keys");
  }
  if (encrypted) return Opener(decryption, file, footer).open_encrypted(bytes);
  parse_footer(bytes, footer);
  if (!decryption.keys) return;
  if (footer.is_signed) return Opener(decryption, file, footer).open_signed(bytes);
  require_never_signed(footer);
  if (decryption.aad_prefix) {
    throw CorruptFileError("the file is not encrypted, so it lacks the aad_prefix that was given");
  }
}

int64_t module_size(std::span<const uint8_t> start) {
  uint32_t length = 0;
  if (start.size() < kModuleLengthSize) return 0;
  std::memcpy(&length, start.data(), kModuleLengthSize);
  return int64_t{kModuleLengthSize} + length;
}

void refuse_module(ModuleType type, const ErrorLocation& location) {
  constexpr const char* kNames[] = {
      "footer",      "column's metadata", "page",         "page",         "page header",
      "page header", "column index",      "offset index", "bloom filter", "bloom filter"};
  // A column's key is first used on its metadata. Once that has passed, the key is right.
  const char* other_cause = type == ModuleType::kFooter ? "its key or the AAD prefix is wrong, or "
                            : type == ModuleType::kColumnMetadata ? "its key is wrong, or "
                                                                  : "";
  throw CorruptFileError(fmt::format("the {} fails authentication: {}the file has been changed",
                                     kNames[static_cast<size_t>(type)], other_cause),
                         location);
}

void Encryption::Key::refuse(std::string_view subject, const ErrorLocation& location) const {
  if (!failure) {
    throw UnsupportedError(fmt::format("{}, and its key was not given", subject), location);
  }
  try {
    std::rethrow_exception(failure);
  } catch (const std::runtime_error& error) {
    std::throw_with_nested(UnsupportedError(
        fmt::format("{}, and asking for its key failed: {}", subject, error.what()), location));
  }
}

void Encryption::refuse_locked(const Footer& footer, size_t group, uint32_t column) {
  const Encryption* own = footer.encryption.get();
  const Key* key = own != nullptr ? own->chunks_[group * own->columns_ + column].key : nullptr;
  (key != nullptr ? *key : Key())
      .refuse("the column is encrypted",
              chunk_location(footer, static_cast<int64_t>(group), column));
}

bool Encryption::authenticates(ModuleType type) const {
  return !pages_use_ctr_ || (type != ModuleType::kDataPage && type != ModuleType::kDictionaryPage);
}

uint32_t Encryption::overhead(ModuleType type) const {
  return kModuleOverhead - (authenticates(type) ? 0 : kTagSize);
}

std::string Encryption::aad_of(ModuleId id) const {
  std::string aad = file_aad_ + static_cast<char>(id.type);
  const auto add = [&](size_t ordinal) {
    if (ordinal > kMaxEncryptedOrdinal) {
      throw CorruptFileError(fmt::format(
          "an encrypted file can't have over {} row groups, columns or pages in a chunk",
          kMaxEncryptedOrdinal + 1));
    }
    aad += {static_cast<char>(ordinal), static_cast<char>(ordinal >> 8)};
  };
  if (id.type == ModuleType::kFooter) return aad;
  add(id.group);
  add(id.column);
  if (id.type == ModuleType::kDataPage || id.type == ModuleType::kDataPageHeader) add(id.page);
  return aad;
}

bool Encryption::decrypt(ModuleId id, std::span<const uint8_t> module, uint8_t* plain) const {
  if (module.size() < overhead(id.type) || module_size(module) != std::ssize(module)) return false;
  const Key& key =
      id.type == ModuleType::kFooter ? footer_key_ : *chunks_[id.group * columns_ + id.column].key;
  const std::span<const uint8_t> sealed = module.subspan(kModuleLengthSize);
  if (authenticates(id.type)) return decrypt_gcm(key.bytes, aad_of(id), sealed, plain);
  decrypt_ctr(key.bytes, sealed, plain);
  return true;
}

std::vector<uint8_t> Encryption::plaintext(ModuleId id, std::span<const uint8_t> module) const {
  std::vector<uint8_t> plain(module.size());
  if (!decrypt(id, module, plain.data())) refuse_module(id.type);
  plain.resize(module.size() - overhead(id.type));
  return plain;
}

}  // namespace parquetry
