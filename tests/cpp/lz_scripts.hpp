// Compressed streams with exactly the literals and copies that a test asks for.
#pragma once

#include <libdeflate.h>
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

namespace parquetry::test {

using Random = std::mt19937;

inline uint32_t between(Random& random, uint32_t least, uint32_t most) {
  return least + static_cast<uint32_t>(random() % (uint64_t{most} - least + 1));
}

inline std::string random_bytes(Random& random, size_t size, uint32_t alphabet = 256) {
  std::string bytes(size, 0);
  for (char& byte : bytes) byte = static_cast<char>(random() % alphabet);
  return bytes;
}

inline void append_number(std::string& bytes, uint64_t number, uint32_t size) {
  for (uint32_t i = 0; i < size; ++i) bytes += static_cast<char>(number >> 8 * i);
}

/// Literals and copies, with the bytes that they give.
struct Script {
  struct Sequence {
    uint32_t literals = 0;
    uint32_t copy = 0;
    uint32_t offset = 0;
  };

  std::string plain;
  std::vector<Sequence> sequences{1};  ///< the last has no copy

  Script& literals(const std::string& bytes) {
    plain += bytes;
    sequences.back().literals += bytes.size();
    return *this;
  }

  /// A copy from outside the output gives zeros in `plain`.
  Script& copy(uint32_t size, uint32_t offset) {
    const bool valid = offset != 0 && offset <= plain.size();
    for (uint32_t i = 0; i < size; ++i) plain += valid ? plain[plain.size() - offset] : '\0';
    sequences.back().copy = size;
    sequences.back().offset = offset;
    sequences.emplace_back();
    return *this;
  }
};

/// With `wasteful`, lengths and offsets take their longest forms.
inline std::string write_snappy(const Script& script, bool wasteful = false) {
  std::string stream;
  size_t size = script.plain.size();
  for (; size >= 128; size >>= 7) stream += static_cast<char>(size | 128);
  stream += static_cast<char>(size);
  size_t position = 0;
  for (const auto [literals, copy, offset] : script.sequences) {
    if (literals != 0) {
      const uint32_t length = literals - 1;
      const uint32_t bytes = wasteful ? 4 : length < 60 ? 0 : (std::bit_width(length) + 7) / 8;
      append_number(stream, (bytes == 0 ? length : 59 + bytes) << 2, 1);
      append_number(stream, length, bytes);
      stream.append(script.plain, position, literals);
    }
    for (uint32_t left = copy; left != 0; left -= std::min(left, 64U)) {
      const uint64_t field = std::min(left, 64U) - 1;
      if (wasteful || offset > 0xffff) {
        append_number(stream, 3 | field << 2 | uint64_t{offset} << 8, 5);
      } else if (left >= 4 && left < 12 && offset < 2048) {
        append_number(stream, 1 | (left - 4) << 2 | (offset >> 8) << 5 | offset << 8, 2);
      } else {
        append_number(stream, 2 | field << 2 | offset << 8, 3);
      }
    }
    position += literals + copy;
  }
  return stream;
}

inline std::string write_lz4(const Script& script) {
  std::string stream;
  const auto extend = [&](uint32_t length) {
    if (length < 15) return;
    stream.append((length - 15) / 255, '\xff');
    append_number(stream, (length - 15) % 255, 1);
  };
  size_t position = 0;
  for (const auto [literals, copy, offset] : script.sequences) {
    append_number(stream, std::min(literals, 15U) << 4 | (copy == 0 ? 0 : std::min(copy - 4, 15U)),
                  1);
    extend(literals);
    stream.append(script.plain, position, literals);
    if (copy == 0) break;
    append_number(stream, offset, 2);
    extend(copy - 4);
    position += literals + copy;
  }
  return stream;
}

/// With DEFLATE's fixed codes, and a block for every `block_sequences`. Copies are from 3 to 258
/// bytes long and reach at most 32768 back.
inline std::string write_gzip(const Script& script, size_t block_sequences = SIZE_MAX) {
  std::string stream("\x1f\x8b\x08\0\0\0\0\0\0\x03", 10);
  uint32_t used = 0;
  const auto put = [&](uint32_t value, uint32_t bits) {
    for (uint32_t i = 0; i < bits; ++i, ++used) {
      if (used % 8 == 0) stream += '\0';
      stream.back() = static_cast<char>(stream.back() | (value >> i & 1) << used % 8);
    }
  };
  const auto put_code = [&](uint32_t code, uint32_t bits) {
    while (bits-- > 0) put(code >> bits, 1);
  };
  const auto put_symbol = [&](uint32_t symbol) {
    if (symbol < 144) return put_code(0x30 + symbol, 8);
    if (symbol < 256) return put_code(0x190 + symbol - 144, 9);
    symbol < 280 ? put_code(symbol - 256, 7) : put_code(0xc0 + symbol - 280, 8);
  };
  size_t position = 0;
  for (size_t i = 0; i < script.sequences.size(); ++i) {
    const auto [literals, copy, offset] = script.sequences[i];
    if (i % block_sequences == 0) {
      if (i != 0) put_symbol(256);
      put(script.sequences.size() - i <= block_sequences ? 3 : 2, 3);
    }
    for (const uint8_t byte : script.plain.substr(position, literals)) put_symbol(byte);
    position += literals + copy;
    if (copy == 0) break;
    const uint32_t copy_bits = copy == 258 ? 0 : std::bit_width((copy - 3) / 8);
    put_symbol(copy == 258 ? 285 : 257 + 4 * copy_bits + ((copy - 3) >> copy_bits));
    put(copy - 3, copy_bits);
    const uint32_t offset_bits = std::bit_width((offset - 1) / 4);
    put_code(2 * offset_bits + ((offset - 1) >> offset_bits), 5);
    put(offset - 1, offset_bits);
  }
  put_symbol(256);
  append_number(stream, libdeflate_crc32(0, script.plain.data(), script.plain.size()), 4);
  append_number(stream, script.plain.size(), 4);
  return stream;
}

using ZstdSettings = std::vector<std::pair<ZSTD_cParameter, int>>;

inline size_t checked_zstd(size_t result) {
  if (ZSTD_isError(result)) throw std::runtime_error(ZSTD_getErrorName(result));
  return result;
}

inline auto zstd_context(const ZstdSettings& settings) {
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  for (const auto& [name, value] : settings) {
    checked_zstd(ZSTD_CCtx_setParameter(context.get(), name, value));
  }
  return context;
}

/// libzstd does the entropy coding, and names recent offsets where it can.
inline std::string write_zstd(const Script& script) {
  std::vector<ZSTD_Sequence> sequences;
  for (const auto [literals, copy, offset] : script.sequences) {
    if (copy != 0) sequences.push_back({offset, literals, copy, 0});
  }
  const auto context =
      zstd_context({{ZSTD_c_compressionLevel, 12}, {ZSTD_c_minMatch, 3}, {ZSTD_c_windowLog, 24}});
  std::string stream(ZSTD_compressBound(script.plain.size()), 0);
  stream.resize(checked_zstd(ZSTD_compressSequences(context.get(), stream.data(), stream.size(),
                                                    sequences.data(), sequences.size(),
                                                    script.plain.data(), script.plain.size())));
  return stream;
}

}  // namespace parquetry::test
