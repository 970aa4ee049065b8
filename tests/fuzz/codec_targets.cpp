// Our own decompressors, held against the codecs' libraries.
#include <libdeflate.h>
#include <lz4.h>
#include <snappy.h>
#include <zstd.h>

#include <cstring>
#include <optional>

#include "base/lanes/loads.hpp"
#include "codec/in_lanes.hpp"
#include "reference_codecs.hpp"
#include "targets.hpp"

namespace parquetry::fuzz {
namespace {

constexpr size_t kMostPages = 3;
/// Just over one block of ZSTD.
constexpr size_t kMostBytes = 140 << 10;
constexpr char kGarbage = '\xA5';

struct Page {
  std::string stream;
  size_t size = 0;
  uint32_t misalignment = 0;
};

/// Puts gzip's frame around a DEFLATE stream, with the checksum that mutations would never find.
size_t frame_as_gzip(std::string& stream, std::span<char> room) {
  static libdeflate_decompressor* const context = libdeflate_alloc_decompressor();
  size_t used = stream.size();
  size_t size = 0;
  if (libdeflate_deflate_decompress_ex(context, stream.data(), stream.size(), room.data(),
                                       room.size(), &used, &size) != LIBDEFLATE_SUCCESS) {
    size = 0;
  }
  const uint32_t trailer[] = {libdeflate_crc32(0, room.data(), size), static_cast<uint32_t>(size)};
  stream = std::string("\x1f\x8b\x08\0\0\0\0\0\0\xff", 10) + stream.substr(0, used);
  stream.append(reinterpret_cast<const char*>(trailer), sizeof(trailer));
  return size;
}

/// What the library makes of the stream with no size given, or 0.
size_t true_size(Codec codec, std::string& stream) {
  static std::vector<char> room(kMostBytes);
  static ZSTD_DCtx* const context = ZSTD_createDCtx();
  size_t size = 0;
  if (codec == Codec::kGzip) {
    size = frame_as_gzip(stream, room);
  } else if (codec == Codec::kSnappy) {
    snappy::GetUncompressedLength(stream.data(), stream.size(), &size);
  } else if (codec == Codec::kZstd) {
    size = ZSTD_decompressDCtx(context, room.data(), room.size(), stream.data(), stream.size());
  } else {
    size = LZ4_decompress_safe(stream.data(), room.data(), static_cast<int>(stream.size()),
                               static_cast<int>(room.size()));
  }
  return size <= kMostBytes ? size : 0;
}

/// The first byte has the stream's alignment, and says whether the size after it is to be used.
Page draw_page(Codec codec, Choices choices) {
  const uint32_t form = choices.byte();
  const size_t given = 1 + choices.number(3) % kMostBytes;
  Page page{std::string(choices.rest()), 0, form % 16};
  if ((form & 16) == 0) page.size = true_size(codec, page.stream);
  if (page.size == 0) page.size = given;
  return page;
}

std::optional<std::string> by_library(Codec codec, const Page& page) {
  return test::by_library(codec, page.stream, page.size);
}

/// The libraries let pass LZ4 offsets of 0, and ZSTD bit streams that don't end exactly.
bool library_may_be_lenient(Codec codec, const Page& page) {
  if (codec == Codec::kLz4Raw) return page.stream.find("\0\0", 0, 2) != std::string::npos;
  return codec == Codec::kZstd;
}

/// Each buffer is an allocation of its own, with no more slack than is promised.
CompressedPage place(Device& device, Codec codec, const Page& page, uint32_t index,
                     std::vector<Memory>& buffers) {
  const size_t before = kSlackBefore + page.misalignment;
  const std::string padded =
      std::string(before, '\xff') + page.stream + std::string(kSlackAfter, '\xff');
  uint8_t* stored = buffers.emplace_back(device.allocate(padded.size())).get();
  std::ranges::copy(padded, stored);
  uint8_t* target = buffers.emplace_back(device.allocate(page.size + kSlackAfter)).get();
  std::memset(target, kGarbage, page.size + kSlackAfter);
  return {{stored + before, 0, static_cast<uint32_t>(page.stream.size()), index},
          target,
          static_cast<uint32_t>(page.size),
          codec};
}

std::string_view output_of(const CompressedPage& page) {
  return {reinterpret_cast<const char*>(page.target), page.target_size + kSlackAfter};
}

}  // namespace

void fuzz_codec(Parts input, Codec codec) {
  const std::unique_ptr<Device> device = open_device({.device = "cpu"});
  std::vector<Page> pages;
  std::vector<Memory> buffers;
  std::vector<CompressedPage> placed;
  while (!input.empty() && pages.size() < kMostPages) {
    const Page page = draw_page(codec, Choices(input.next()));
    if (page.stream.empty()) continue;
    require(codec != Codec::kSnappy ||
                test::by_host(codec, page.stream, page.size) == by_library(codec, page),
            "the host's Snappy takes what the library does, with the same bytes");
    placed.push_back(place(*device, codec, page, pages.size(), buffers));
    pages.push_back(page);
  }
  uint64_t fault = FaultSink::kClear;
  const std::vector<CompressedPage> left = decompress_in_lanes(*device, placed, {&fault});

  for (const CompressedPage& page : placed) {
    require(output_of(page).find_first_not_of(kGarbage, round_up(page.target_size, 16U)) ==
                std::string::npos,
            "nothing is written past a page's gap");
  }
  if (fault != FaultSink::kClear) {
    const Page& refused = pages.at(fault >> 8);
    require(library_may_be_lenient(codec, refused) || !by_library(codec, refused),
            "a stream that the library takes is taken");
    return;
  }
  for (const CompressedPage& page : placed) {
    if (std::ranges::count(left, page.target, &CompressedPage::target) != 0) continue;
    const std::optional<std::string> plain = by_library(codec, pages[page.stored.page]);
    require(plain.has_value(), "a stream that the library refuses is refused");
    require(output_of(page).substr(0, page.target_size) == plain, "the bytes are the library's");
  }
}

}  // namespace parquetry::fuzz
