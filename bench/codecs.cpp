// Times parquetry's GPU decompressors beside nvCOMP's, on the pages of Parquet files.
//
//   codecs FILE...
//
// Each time is the median wall time of a call and its wait, and both outputs are
// checked against the codec's own library. nvCOMP's tables and scratch are set up before its
// timing starts, and its pages are sorted from the longest down; parquetry's set-up is timed.
#include <fmt/format.h>
#include <nvcomp/gzip.h>
#include <nvcomp/lz4.h>
#include <nvcomp/snappy.h>
#include <nvcomp/zstd.h>
#include <oneapi/tbb/parallel_for_each.h>

#include <algorithm>
#include <chrono>
#include <cstring>

#include "base/lanes/loads.hpp"
#include "base/text.hpp"
#include "codec/host_codecs.hpp"
#include "codec/in_lanes.hpp"
#include "format/chunk_range.hpp"
#include "format/page_header.hpp"
#include "io/read_footer.hpp"
#include "parquetry/error.hpp"

namespace parquetry {
namespace {

constexpr size_t kAlignment = 16;

/// A file's compressed page bodies and their contents, each aligned as nvCOMP asks.
struct Pages {
  struct Place {
    size_t stored_at;
    uint32_t stored_size;
    size_t plain_at;
    uint32_t plain_size;
  };

  Codec codec = Codec::kUncompressed;
  std::vector<Place> places;
  std::vector<uint8_t> stored = std::vector<uint8_t>(kSlackBefore);
  std::vector<uint8_t> plain;
};

void add_pages(std::span<const uint8_t> chunk, Pages& pages) {
  while (!chunk.empty()) {
    PageHeader header;
    if (!parse_page_header(chunk.data(), chunk.size(), header) ||
        header.compressed_size > chunk.size() - header.header_size) {
      throw CorruptFileError("a page header is bad");
    }
    const uint32_t levels = header.repetition_size + header.definition_size;
    const auto body = chunk.subspan(header.header_size + levels, header.compressed_size - levels);
    chunk = chunk.subspan(header.header_size + header.compressed_size);
    if (!header.compressed || body.empty() || header.uncompressed_size == levels) continue;
    const size_t plain_at =
        pages.places.empty() ? 0 : pages.places.back().plain_at + pages.places.back().plain_size;
    pages.places.push_back({pages.stored.size(), static_cast<uint32_t>(body.size()),
                            round_up(plain_at, kAlignment), header.uncompressed_size - levels});
    pages.stored.insert(pages.stored.end(), body.begin(), body.end());
    pages.stored.resize(round_up(pages.stored.size(), kAlignment));
  }
}

Pages load_pages(const char* path) {
  const auto input = open_input(std::filesystem::path(path), nullptr);
  Pages pages;
  const Footer footer = read_footer(*input);
  std::vector<ChunkRange> ranges;
  for (uint32_t column = 0; column < footer.schema.columns.size(); ++column) {
    for (int64_t group = 0; group < std::ssize(footer.row_groups); ++group) {
      ranges.push_back(readable_chunk(footer, group, column));
    }
  }
  for (const ChunkRange& range : ranges) {
    if (!pages.places.empty() && range.codec != pages.codec) {
      throw UnsupportedError("the file must have one codec throughout");
    }
    pages.codec = range.codec;
    std::vector<uint8_t> chunk(range.size + kSlackAfter);
    input->read(range.offset, std::span(chunk).first(range.size));
    add_pages(std::span(chunk).first(range.size), pages);
  }
  if (pages.places.empty()) throw UnsupportedError("the file has no compressed page");
  pages.stored.resize(pages.stored.size() + kSlackAfter);
  pages.plain.resize(pages.places.back().plain_at + pages.places.back().plain_size + kSlackAfter);
  tbb::parallel_for_each(pages.places, [&](const Pages::Place& place) {
    if (decompress_page(pages.codec, {&pages.stored[place.stored_at], place.stored_size},
                        {&pages.plain[place.plain_at], place.plain_size}) != Fault::kNone) {
      throw CorruptFileError("a page doesn't decompress");
    }
  });
  return pages;
}

void check_nvcomp(nvcompStatus_t status) {
  if (status != nvcompSuccess) {
    throw DeviceError(fmt::format("nvCOMP failed with status {}", static_cast<int>(status)));
  }
}

class Contest {
 public:
  Contest(Device& device, const Pages& pages)
      : device_(device),
        pages_(pages),
        stored_(device, pages.stored),
        plain_(device, pages.plain.size()) {}

  double time_parquetry() {
    std::vector<CompressedPage> list;
    list.reserve(pages_.places.size());
    for (const Pages::Place& place : pages_.places) {
      list.push_back({{stored_.data() + place.stored_at, 0, place.stored_size, 0},
                      plain_.data() + place.plain_at,
                      place.plain_size,
                      pages_.codec});
    }
    const DeviceArray<uint64_t> faults(device_, std::vector{FaultSink::kClear});
    return time([&] {
      if (!decompress_in_lanes(device_, list, {faults.data()}).empty()) {
        throw UnsupportedError("some pages are not decompressed on the GPU");
      }
    });
  }

  double time_nvcomp() {
    if (pages_.codec == Codec::kSnappy) {
      return time_nvcomp(nvcompBatchedSnappyDecompressGetTempSize,
                         nvcompBatchedSnappyDecompressAsync,
                         nvcompBatchedSnappyDecompressDefaultOpts);
    }
    if (pages_.codec == Codec::kGzip) {
      return time_nvcomp(nvcompBatchedGzipDecompressGetTempSize, nvcompBatchedGzipDecompressAsync,
                         nvcompBatchedGzipDecompressDefaultOpts);
    }
    if (pages_.codec == Codec::kLz4Raw) {
      return time_nvcomp(nvcompBatchedLZ4DecompressGetTempSize, nvcompBatchedLZ4DecompressAsync,
                         nvcompBatchedLZ4DecompressDefaultOpts);
    }
    return time_nvcomp(nvcompBatchedZstdDecompressGetTempSize, nvcompBatchedZstdDecompressAsync,
                       nvcompBatchedZstdDecompressDefaultOpts);
  }

 private:
  double time_nvcomp(auto get_scratch_size, auto decompress, auto options) {
    std::vector<Pages::Place> places = pages_.places;
    std::ranges::sort(places, std::greater{}, &Pages::Place::plain_size);
    const auto table = [&](auto entry) {
      std::vector<decltype(entry(places[0]))> entries(places.size());
      std::ranges::transform(places, entries.begin(), entry);
      return DeviceArray<decltype(entry(places[0]))>(device_, entries);
    };
    const auto sources =
        table([&](auto place) -> void* { return stored_.data() + place.stored_at; });
    const auto targets = table([&](auto place) -> void* { return plain_.data() + place.plain_at; });
    const auto source_sizes = table([](auto place) { return size_t{place.stored_size}; });
    const auto target_sizes = table([](auto place) { return size_t{place.plain_size}; });
    const DeviceArray<size_t> produced(device_, places.size());
    const DeviceArray<nvcompStatus_t> statuses(device_, places.size());
    size_t scratch_size = 0;
    check_nvcomp(get_scratch_size(places.size(), places[0].plain_size, options, &scratch_size,
                                  pages_.plain.size(), device_.stream()));
    const Memory scratch = device_.allocate(scratch_size);
    return time([&] {
      check_nvcomp(decompress(sources.data(), source_sizes.data(), target_sizes.data(),
                              produced.data(), places.size(), scratch.get(), scratch_size,
                              targets.data(), options, statuses.data(), device_.stream()));
    });
  }

  double time(const std::function<void()>& decompress) {
    constexpr size_t kRuns = 7;
    std::vector<double> times;
    for (size_t run = 0; run < kRuns; ++run) {
      device_.fill(plain_.data(), 0xa5, plain_.size());
      device_.wait();
      const auto start = std::chrono::steady_clock::now();
      decompress();
      device_.wait();
      times.push_back(
          std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
              .count());
    }
    const std::vector<uint8_t> plain = plain_.download(device_);
    for (const Pages::Place& place : pages_.places) {
      if (std::memcmp(&plain[place.plain_at], &pages_.plain[place.plain_at], place.plain_size) !=
          0) {
        throw InternalError("a decompressor gave wrong bytes");
      }
    }
    std::ranges::sort(times);
    return times[kRuns / 2];
  }

  Device& device_;
  const Pages& pages_;
  DeviceArray<uint8_t> stored_;
  DeviceArray<uint8_t> plain_;
};

}  // namespace
}  // namespace parquetry

int main(int argc, char** argv) try {
  using namespace parquetry;
  const auto device = open_device({.device = "cuda"});
  fmt::print("{:>7} {:>9} {:>8} {:>12} {:>9}  file\n", "pages", "stored MB", "plain MB",
             "parquetry ms", "nvCOMP ms");
  for (int argument = 1; argument < argc; ++argument) {
    const Pages pages = load_pages(argv[argument]);
    Contest contest(*device, pages);
    const double ours = contest.time_parquetry();
    fmt::print("{:7} {:9.1f} {:8.1f} {:12.3f} {:9.3f}  {}\n", pages.places.size(),
               pages.stored.size() / 1e6, pages.plain.size() / 1e6, ours, contest.time_nvcomp(),
               printable(argv[argument]));
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "codecs: %s\n", error.what());
  return 1;
}
