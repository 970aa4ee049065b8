#include "codec/host_codecs.hpp"

#include <brotli/decode.h>
#include <fmt/format.h>
#include <libdeflate.h>
#include <lz4.h>
#include <lz4frame.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <memory>
#include <optional>

#include "base/errors.hpp"
#include "codec/snappy/on_host.hpp"
#include "parquetry/error.hpp"

namespace parquetry {
namespace {

using Stored = std::span<const uint8_t>;
using Target = std::span<uint8_t>;

template <class Context, class Free>
std::unique_ptr<Context, Free> owned(Context* context, Free free) {
  if (context == nullptr) throw LimitError("out of memory on cpu for a decompressor");
  return {context, free};
}

const char* as_chars(Stored bytes) { return reinterpret_cast<const char*>(bytes.data()); }
char* as_chars(Target bytes) { return reinterpret_cast<char*>(bytes.data()); }

Fault check_size(size_t produced, size_t wanted) {
  return produced == wanted ? Fault::kNone : Fault::kDecompressedSize;
}

Fault zstd(Stored stored, Target target) {
  thread_local const auto context = owned(ZSTD_createDCtx(), ZSTD_freeDCtx);
  const size_t size = ZSTD_decompressDCtx(context.get(), target.data(), target.size(),
                                          stored.data(), stored.size());
  if (ZSTD_isError(size) == 0) return check_size(size, target.size());
  return ZSTD_getErrorCode(size) == ZSTD_error_dstSize_tooSmall ? Fault::kDecompressedSize
                                                                : Fault::kCompressedStream;
}

/// Any number of members, each framed as gzip or as zlib.
Fault gzip(Stored stored, Target target) {
  constexpr uint8_t kGzipMagic = 0x1f;  // a zlib stream's first byte ends in 8
  thread_local const auto context =
      owned(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  while (!stored.empty()) {
    const auto member =
        stored[0] == kGzipMagic ? libdeflate_gzip_decompress_ex : libdeflate_zlib_decompress_ex;
    size_t used = 0;
    size_t produced = 0;
    const libdeflate_result result = member(context.get(), stored.data(), stored.size(),
                                            target.data(), target.size(), &used, &produced);
    if (result == LIBDEFLATE_INSUFFICIENT_SPACE) return Fault::kDecompressedSize;
    if (result != LIBDEFLATE_SUCCESS) return Fault::kCompressedStream;
    stored = stored.subspan(used);
    target = target.subspan(produced);
  }
  return check_size(0, target.size());
}

Fault brotli(Stored stored, Target target) {
  // Brotli's decoder can't be reset.
  const auto state =
      owned(BrotliDecoderCreateInstance(nullptr, nullptr, nullptr), BrotliDecoderDestroyInstance);
  const uint8_t* from = stored.data();
  size_t unread = stored.size();
  uint8_t* to = target.data();
  size_t unwritten = target.size();
  const BrotliDecoderResult result =
      BrotliDecoderDecompressStream(state.get(), &unread, &from, &unwritten, &to, nullptr);
  if (result == BROTLI_DECODER_RESULT_SUCCESS) return check_size(0, unwritten);
  const BrotliDecoderErrorCode error = BrotliDecoderGetErrorCode(state.get());
  if (error <= BROTLI_DECODER_ERROR_ALLOC_CONTEXT_MODES &&
      error >= BROTLI_DECODER_ERROR_ALLOC_BLOCK_TYPE_TREES) {
    throw LimitError("out of memory on cpu for Brotli's window");
  }
  return result == BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT ? Fault::kDecompressedSize
                                                           : Fault::kCompressedStream;
}

/// The size of the output. liblz4 doesn't tell a bad block from one that is too long.
std::optional<size_t> lz4_block(Stored stored, Target target) {
  const int size =
      LZ4_decompress_safe(as_chars(stored), as_chars(target), static_cast<int>(stored.size()),
                          static_cast<int>(target.size()));
  return size < 0 ? std::nullopt : std::optional<size_t>(size);
}

Fault lz4_raw(Stored stored, Target target) {
  const std::optional<size_t> size = lz4_block(stored, target);
  return size ? check_size(*size, target.size()) : Fault::kCompressedStream;
}

std::optional<size_t> take_big_endian(Stored& stored) {
  if (stored.size() < 4) return std::nullopt;
  size_t number = 0;
  for (const uint8_t byte : stored.first(4)) number = number << 8 | byte;
  stored = stored.subspan(4);
  return number;
}

/// Hadoop writes a piece's decompressed size, then one or more blocks, each after its own size.
bool lz4_hadoop(Stored stored, Target target) {
  while (!stored.empty()) {
    const std::optional<size_t> piece_size = take_big_endian(stored);
    if (!piece_size || *piece_size > target.size()) return false;
    for (Target piece = target.first(*piece_size); !piece.empty();) {
      const std::optional<size_t> block_size = take_big_endian(stored);
      if (!block_size || *block_size > stored.size()) return false;
      const std::optional<size_t> produced = lz4_block(stored.first(*block_size), piece);
      if (!produced) return false;
      stored = stored.subspan(*block_size);
      piece = piece.subspan(*produced);
    }
    target = target.subspan(*piece_size);
  }
  return target.empty();
}

LZ4F_dctx* new_lz4_frame_context() {
  LZ4F_dctx* context = nullptr;
  LZ4F_createDecompressionContext(&context, LZ4F_VERSION);
  return context;
}

bool lz4_frames(Stored stored, Target target) {
  thread_local const auto context = owned(new_lz4_frame_context(), LZ4F_freeDecompressionContext);
  LZ4F_resetDecompressionContext(context.get());
  while (!stored.empty()) {
    size_t used = stored.size();
    size_t produced = target.size();
    // Anything but 0 is an error, or a frame that is cut short or doesn't fit.
    if (LZ4F_decompress(context.get(), target.data(), &produced, stored.data(), &used, nullptr) !=
        0) {
      return false;
    }
    stored = stored.subspan(used);
    target = target.subspan(produced);
  }
  return target.empty();
}

/// Writers disagreed on this codec's framing, and nothing in a file says which it has.
Fault lz4_legacy(Stored stored, Target target) {
  if (lz4_hadoop(stored, target) || lz4_frames(stored, target)) return Fault::kNone;
  return lz4_raw(stored, target);
}

}  // namespace

Fault decompress_page(Codec codec, Stored stored, Target target) {
  switch (codec) {
    case Codec::kSnappy:
      return decompress_snappy(stored, target);
    case Codec::kGzip:
      return gzip(stored, target);
    case Codec::kBrotli:
      return brotli(stored, target);
    case Codec::kLegacyLz4:
      return lz4_legacy(stored, target);
    case Codec::kZstd:
      return zstd(stored, target);
    case Codec::kLz4Raw:
      return lz4_raw(stored, target);
    default:
      throw UnsupportedError(
          fmt::format("there is no decompressor for codec {}", static_cast<int>(codec)));
  }
}

}  // namespace parquetry
