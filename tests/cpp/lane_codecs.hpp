// Runs our own decompressors and the reference libraries on the same pages.
#pragma once

#include <gtest/gtest.h>
#include <libdeflate.h>
#include <lz4.h>
#include <lz4hc.h>
#include <snappy.h>

#include <cmath>
#include <functional>
#include <optional>

#include "base/lanes/loads.hpp"
#include "codec/in_lanes.hpp"
#include "each_device.hpp"
#include "lz_scripts.hpp"
#include "reference_codecs.hpp"

namespace parquetry::test {

inline constexpr int kDataKinds = 9;

inline std::string next_piece(Random& random, int kind, const std::string& so_far) {
  std::string piece;
  switch (kind) {
    case 0:
      return random_bytes(random, 100);
    case 1:
      return std::string(100, 0);
    case 2:  // few symbols and no long matches
      return random_bytes(random, 100, 11);
    case 3:  // ascending integers
      append_number(piece, so_far.size() / 2, 8);
      return piece;
    case 4:
      append_number(piece, random() % 2'000'000, 8);
      return piece;
    case 5: {  // words with Zipf's frequencies
      const auto rank = static_cast<uint32_t>(std::pow(3000.0, random() / 4294967296.0));
      return std::to_string(rank * 2654435761U).substr(rank % 6) + ' ';
    }
    case 6:
      return std::string(between(random, 1, 3000), static_cast<char>(random()));
    case 7:  // long literals between long matches
      return random_bytes(random, between(random, 0, 5000)) +
             so_far.substr(random() % (so_far.size() + 1), between(random, 0, 700));
    default:  // skewed symbols, for the longest Huffman codes
      return {static_cast<char>(std::countr_zero(random() | 1U << 20) * 8 + random() % 8)};
  }
}

inline std::string make_data(Random& random, int kind, size_t size) {
  std::string data;
  while (data.size() < size) data += next_piece(random, kind, data);
  data.resize(size);
  return data;
}

inline std::string mixed_data(Random& random, size_t size) {
  std::string data;
  while (data.size() < size) {
    data += make_data(random, static_cast<int>(random() % kDataKinds), 1 + random() % (size / 6));
  }
  return data;
}

/// A length whose logarithm is spread evenly.
inline uint32_t any_scale(Random& random, uint32_t most_bits) {
  return random() % (1U << between(random, 0, most_bits));
}

struct Page {
  Codec codec;
  std::string stream;
  size_t size;
};

inline Page snappy_page(const std::string& plain) {
  Page page{Codec::kSnappy, {}, plain.size()};
  snappy::Compress(plain.data(), plain.size(), &page.stream);
  return page;
}

/// Level 0 is the fast compressor.
inline Page lz4_page(const std::string& plain, int level = 0) {
  const int size = static_cast<int>(plain.size());
  const int room = LZ4_compressBound(size);
  std::string stream(room, 0);
  stream.resize(level == 0 ? LZ4_compress_default(plain.data(), stream.data(), size, room)
                           : LZ4_compress_HC(plain.data(), stream.data(), size, room, level));
  return {Codec::kLz4Raw, stream, plain.size()};
}

/// With `block_size`, the frame is streamed in such blocks, and doesn't state its size.
inline Page zstd_page(const std::string& plain, const ZstdSettings& settings = {},
                      size_t block_size = std::string::npos) {
  const auto context = zstd_context(settings);
  std::string stream(ZSTD_compressBound(plain.size()) + plain.size() / block_size * 8 + 64, 0);
  ZSTD_outBuffer output{stream.data(), stream.size(), 0};
  size_t at = 0;
  do {
    ZSTD_inBuffer input{plain.data() + at, std::min(block_size, plain.size() - at), 0};
    at += input.size;
    checked_zstd(ZSTD_compressStream2(context.get(), &output, &input,
                                      at == plain.size() ? ZSTD_e_end : ZSTD_e_flush));
  } while (at < plain.size());
  stream.resize(output.pos);
  return {Codec::kZstd, stream, plain.size()};
}

inline Page gzip_page(const std::string& plain, int level = 5) {
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      libdeflate_alloc_compressor(level), libdeflate_free_compressor);
  std::string stream(libdeflate_gzip_compress_bound(compressor.get(), plain.size()), 0);
  stream.resize(libdeflate_gzip_compress(compressor.get(), plain.data(), plain.size(),
                                         stream.data(), stream.size()));
  return {Codec::kGzip, stream, plain.size()};
}

/// What the codec's own library makes of a page, if it takes it.
inline std::optional<std::string> by_library(const Page& page) {
  return by_library(page.codec, page.stream, page.size);
}

class LaneCodecs : public EachDevice {
 protected:
  using Decompress = std::function<std::vector<CompressedPage>(
      Device&, std::span<const CompressedPage>, FaultSink)>;

  struct Outcome {
    std::vector<std::string> plains;
    Fault fault = Fault::kNone;
    uint64_t faulty_page = 0;
    size_t left = 0;  ///< pages for the host's libraries

    [[nodiscard]] bool taken() const { return fault == Fault::kNone && left == 0; }
  };

  /// Each buffer is allocated alone and with no more slack than is promised, for the sanitizers.
  Outcome run(const std::vector<Page>& pages, const Decompress& decompress = decompress_in_lanes) {
    std::vector<Memory> buffers;
    std::vector<CompressedPage> placed;
    for (const Page& page : pages) {
      const std::string before(kSlackBefore + calls_++ % 16, '\xff');
      const std::string padded = before + page.stream + std::string(kSlackAfter, '\xff');
      uint8_t* stored = buffers.emplace_back(device->allocate(padded.size())).get();
      device->upload(stored, padded.data(), padded.size());
      uint8_t* target = buffers.emplace_back(device->allocate(page.size + kSlackAfter)).get();
      device->fill(target, 0xa5, page.size + kSlackAfter);
      placed.push_back({{stored + before.size(), 0, static_cast<uint32_t>(page.stream.size()),
                         static_cast<uint32_t>(placed.size())},
                        target,
                        static_cast<uint32_t>(page.size),
                        page.codec});
    }
    const DeviceArray<uint64_t> faults(*device, std::vector{FaultSink::kClear});
    const size_t left = decompress(*device, placed, {faults.data()}).size();
    const uint64_t word = faults.download(*device)[0];
    Outcome outcome{.left = left};
    if (word != FaultSink::kClear) outcome = {{}, static_cast<Fault>(word & 0xff), word >> 8, left};
    for (const CompressedPage& page : placed) {
      std::string& plain = outcome.plains.emplace_back(page.target_size + kSlackAfter, 0);
      device->download(plain.data(), page.target, plain.size());
      const std::string past_gap = plain.substr(round_up(page.target_size, 16U));
      EXPECT_EQ(past_gap, std::string(past_gap.size(), '\xa5'));
      plain.resize(page.target_size);
    }
    return outcome;
  }

  void expect_like_libraries(const std::vector<Page>& pages,
                             const Decompress& decompress = decompress_in_lanes) {
    const Outcome outcome = run(pages, decompress);
    ASSERT_EQ(outcome.fault, Fault::kNone) << "in page " << outcome.faulty_page;
    ASSERT_EQ(outcome.left, 0);
    for (size_t i = 0; i < pages.size(); ++i) {
      const std::string expected = by_library(pages[i]).value_or("");
      ASSERT_FALSE(expected.empty()) << "the library refuses page " << i;
      const auto differs = std::ranges::mismatch(expected, outcome.plains[i]).in1;
      ASSERT_EQ(differs - expected.begin(), expected.size()) << "first wrong byte of page " << i;
    }
  }

  Fault fault_of(const Page& page) { return run({page}).fault; }

  Random random_{1};

 private:
  uint32_t calls_ = 0;
};

}  // namespace parquetry::test
