#include "codec/host_route.hpp"

#include <brotli/encode.h>
#include <libdeflate.h>
#include <lz4.h>
#include <lz4frame.h>
#include <snappy-c.h>
#include <zstd.h>

#include <algorithm>

#include "codec/host_codecs.hpp"
#include "decode/pages/unpack_pages.hpp"
#include "each_device.hpp"

namespace parquetry {
namespace {

using View = std::span<const uint8_t>;

Bytes text(size_t size, uint32_t seed) {
  Bytes bytes = random_bytes(size, seed);
  for (size_t i = 0; i < size; ++i) bytes[i] = i % 64 < 40 ? 'a' + i % 7 : bytes[i];
  return bytes;
}

void append(Bytes& bytes, View more) { std::ranges::copy(more, std::back_inserter(bytes)); }

/// `compress` takes the output and its capacity, and returns its size.
Bytes compressed(View plain, const std::function<size_t(char*, size_t)>& compress) {
  Bytes bytes(plain.size() * 2 + 100);
  bytes.resize(compress(reinterpret_cast<char*>(bytes.data()), bytes.size()));
  return bytes;
}

Bytes snappy(View plain) {
  return compressed(plain, [&](char* to, size_t size) {
    snappy_compress(reinterpret_cast<const char*>(plain.data()), plain.size(), to, &size);
    return size;
  });
}

Bytes zstd(View plain) {
  return compressed(plain, [&](char* to, size_t size) {
    return ZSTD_compress(to, size, plain.data(), plain.size(), 1);
  });
}

template <auto kFraming>
Bytes deflated(View plain) {
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> context(
      libdeflate_alloc_compressor(1), libdeflate_free_compressor);
  return compressed(plain, [&](char* to, size_t size) {
    return kFraming(context.get(), plain.data(), plain.size(), to, size);
  });
}

Bytes brotli(View plain) {
  return compressed(plain, [&](char* to, size_t size) {
    BrotliEncoderCompress(1, 22, BROTLI_MODE_GENERIC, plain.size(), plain.data(), &size,
                          reinterpret_cast<uint8_t*>(to));
    return size;
  });
}

Bytes lz4_block(View plain) {
  return compressed(plain, [&](char* to, size_t size) {
    return LZ4_compress_default(reinterpret_cast<const char*>(plain.data()), to,
                                static_cast<int>(plain.size()), static_cast<int>(size));
  });
}

Bytes lz4_frame(View plain) {
  return compressed(plain, [&](char* to, size_t size) {
    return LZ4F_compressFrame(to, size, plain.data(), plain.size(), nullptr);
  });
}

Bytes after_size(size_t size, View bytes) {
  Bytes framed;
  for (const int shift : {24, 16, 8, 0}) framed.push_back(static_cast<uint8_t>(size >> shift));
  append(framed, bytes);
  return framed;
}

Bytes hadoop_block(View plain) {
  const Bytes block = lz4_block(plain);
  return after_size(block.size(), block);
}

template <auto kCompress>
Bytes in_halves(View plain) {
  const size_t half = (plain.size() + 1) / 2;
  Bytes bytes = kCompress(plain.first(half));
  if (half < plain.size()) append(bytes, kCompress(plain.subspan(half)));
  return bytes;
}

template <auto kBlocks>
Bytes hadoop_piece(View plain) {
  return after_size(plain.size(), kBlocks(plain));
}

struct Format {
  const char* name;
  Codec codec;
  Bytes (*compress)(View);
};

constexpr Format kFormats[] = {
    {"snappy", Codec::kSnappy, snappy},
    {"zstd frames", Codec::kZstd, in_halves<zstd>},
    {"gzip members", Codec::kGzip, in_halves<deflated<libdeflate_gzip_compress>>},
    {"zlib", Codec::kGzip, deflated<libdeflate_zlib_compress>},
    {"brotli", Codec::kBrotli, brotli},
    {"lz4 raw", Codec::kLz4Raw, lz4_block},
    {"legacy raw", Codec::kLegacyLz4, lz4_block},
    {"legacy frames", Codec::kLegacyLz4, in_halves<lz4_frame>},
    {"hadoop pieces", Codec::kLegacyLz4, in_halves<hadoop_piece<hadoop_block>>},
    {"hadoop blocks", Codec::kLegacyLz4, hadoop_piece<in_halves<hadoop_block>>},
};

Fault fault_of(const Format& format, const Bytes& stored, size_t size) {
  Bytes target(size);
  return decompress_page(format.codec, stored, target);
}

TEST(HostCodecsTest, AWrongSizeOrACutStreamIsAFault) {
  const Bytes plain = text(700, 1);
  for (const Format& format : kFormats) {
    SCOPED_TRACE(format.name);
    Bytes stored = format.compress(plain);
    EXPECT_NE(fault_of(format, stored, 699), Fault::kNone);
    EXPECT_NE(fault_of(format, stored, 701), Fault::kNone);
    if (format.codec != Codec::kLegacyLz4) {
      EXPECT_EQ(fault_of(format, stored, 701), Fault::kDecompressedSize);
    }
    for (auto end = stored.begin() + 1; end != stored.end(); ++end) {
      ASSERT_NE(fault_of(format, Bytes(stored.begin(), end), 700), Fault::kNone);
    }
    EXPECT_EQ(fault_of(format, stored, 700), Fault::kNone);
  }
  EXPECT_THROW(fault_of({"lzo", Codec::kLzo}, plain, 1), UnsupportedError);
}

class HostRouteTest : public EachDevice {
 protected:
  static constexpr uint8_t kUntouched = 0xee;

  void add_page(const Format& format, const Bytes& plain, size_t header_size = 21) {
    file.resize(file.size() + header_size);
    const Bytes stored = format.compress(plain);
    pages.push_back({{nullptr, std::ssize(file), static_cast<uint32_t>(stored.size()),
                      static_cast<uint32_t>(pages.size())},
                     nullptr,
                     static_cast<uint32_t>(plain.size()),
                     format.codec});
    places.push_back(expected.size());
    append(file, stored);
    append(expected, plain);
    expected.resize(round_up<size_t>(expected.size(), 16));
  }

  /// The fault word, from the file as a host buffer and as a buffer on the device.
  uint64_t run_and_compare() {
    const DeviceArray<uint8_t> stored(*device, file);
    const DeviceArray<uint8_t> output(*device, expected.size());
    const DeviceArray<uint64_t> word(*device, std::vector{FaultSink::kClear});
    for (size_t i = 0; i < pages.size(); ++i) {
      pages[i].stored.data = stored.data() + pages[i].stored.offset;
      pages[i].target = output.data() + places[i];
    }
    std::vector<Source> sources{HostBuffer{file.data(), file.size()}};
    if (device->id().is_gpu()) sources.emplace_back(GpuBuffer{stored.data(), stored.size()});
    for (const Source& source : sources) {
      device->fill(output.data(), kUntouched, output.size());
      decompress_on_host(*device, host_source(*open_input(source, nullptr)), pages, {word.data()});
      Bytes got = output.download(*device);
      // A GPU is sent whatever the host's buffer held.
      for (const size_t bad : device->id().is_gpu() ? bad_pages : std::vector<size_t>{}) {
        std::fill_n(&got[places[bad]], pages[bad].target_size, kUntouched);
      }
      EXPECT_TRUE(got == expected);
    }
    return word.download(*device)[0];
  }

  Bytes file;
  Bytes expected;
  std::vector<CompressedPage> pages;
  std::vector<size_t> places;
  std::vector<size_t> bad_pages;
};
PQ_ON_EACH_DEVICE(HostRouteTest);

TEST_P(HostRouteTest, FillsTheTargetsOfEveryFormatAndNothingElse) {
  uint32_t seed = 0;
  for (const Format& format : kFormats) {
    for (const size_t size : {1, 16, 17, 5000, 100'000, 200'001, 2'500'000, 33}) {
      add_page(format, text(size, ++seed));
    }
    add_page(format, text(50, ++seed), 20'000);
    expected.resize(expected.size() + 32, kUntouched);  // a page that takes another route
  }
  EXPECT_EQ(run_and_compare(), FaultSink::kClear);
  std::ranges::reverse(pages);
  std::ranges::reverse(places);
  EXPECT_EQ(run_and_compare(), FaultSink::kClear);
}

TEST_P(HostRouteTest, TheFirstBadPageIsReportedAndItsClaimedBytesAreNotTouched) {
  for (uint32_t page = 0; page < 40; ++page) add_page(kFormats[1], text(32'000, page));
  bad_pages = {7, 31};
  for (const size_t bad : bad_pages) {
    file[pages[bad].stored.offset] ^= 1;
    std::fill_n(&expected[places[bad]], 32'000, kUntouched);
  }
  EXPECT_EQ(run_and_compare(), 7U << 8 | static_cast<uint8_t>(Fault::kCompressedStream));
}

}  // namespace
}  // namespace parquetry
