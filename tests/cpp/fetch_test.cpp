#include "io/fetch.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <fstream>

#include "base/lanes/loads.hpp"
#include "each_device.hpp"

namespace parquetry {
namespace {

constexpr int64_t kMiB = 1 << 20;

struct ScratchPath {
  ~ScratchPath() {
    std::error_code ignored;
    std::filesystem::remove(path, ignored);
  }

  const std::filesystem::path& holding(const Bytes& bytes) const {
    std::ofstream(path).write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
    return path;
  }

  std::filesystem::path path = testing::TempDir() + "fetch" + std::to_string(getpid());
};

struct CountingInput final : Input {
  explicit CountingInput(const Bytes& bytes) : bytes(bytes) {}
  [[nodiscard]] std::string name() const override { return "counted"; }
  [[nodiscard]] int64_t size() const override { return std::ssize(bytes); }
  [[nodiscard]] const uint8_t* in_place(DeviceId /*device*/) const override { return nullptr; }
  void read(int64_t offset, std::span<uint8_t> target) const override {
    std::copy_n(bytes.begin() + offset, target.size(), target.begin());
    bytes_read += target.size();
  }

  const Bytes& bytes;
  mutable std::atomic<size_t> bytes_read = 0;
};

std::vector<ChunkRange> random_chunks(int64_t file_size, uint32_t seed) {
  std::mt19937 random(seed);
  std::vector<ChunkRange> chunks;
  for (int i = 0; i < 30; ++i) {
    const auto offset = static_cast<int64_t>(random() % file_size);
    const auto size = static_cast<int64_t>(random() % (1U << random() % 22));
    chunks.push_back({offset, std::min(size, file_size - offset)});
  }
  chunks.push_back(chunks[3]);
  return chunks;
}

std::string source_error(const std::function<void()>& work) {
  try {
    work();
  } catch (const SourceError& error) {
    return error.what();
  }
  return "no error";
}

class FetchTest : public EachDevice {
 protected:
  void expect_fetched(const Input& input, const std::vector<ChunkRange>& chunks) {
    const Fetch fetched(*device, input, chunks);
    fetched.run();
    for (size_t i = 0; i < chunks.size(); ++i) {
      EXPECT_TRUE(std::ranges::equal(downloaded(fetched.start(i), chunks[i].size),
                                     std::span(bytes).subspan(chunks[i].offset, chunks[i].size)))
          << input.name() << ", chunk " << i;
    }
  }

  const Bytes bytes = random_bytes(7 * kMiB + 3, 1);
  ScratchPath file;
};
PQ_ON_EACH_DEVICE(FetchTest);

TEST_P(FetchTest, ChunksMayComeInAnyOrderAndOverlap) {
  for (const Source& source :
       {Source(file.holding(bytes)), Source(HostBuffer{bytes.data(), bytes.size()})}) {
    const auto input = open_input(source, nullptr);
    for (uint32_t seed = 0; seed < 8; ++seed) {
      expect_fetched(*input, random_chunks(input->size(), seed));
    }
    expect_fetched(*input, {});
    expect_fetched(*input, {{9, 0}});
    expect_fetched(*input, {{0, input->size()}});
  }
}

TEST_P(FetchTest, ReadsEachWantedByteOnceAndNoOther) {
  const CountingInput input(bytes);
  expect_fetched(input, {{3 * kMiB, 2 * kMiB}, {4, 10}, {14, 6}, {21, 1}, {4 * kMiB, 7}, {4, 10}});
  EXPECT_EQ(input.bytes_read, 2U * kMiB + 17);
}

TEST_P(FetchTest, SlackIsZerosAlsoWhereItStraddlesSlices) {
  const CountingInput input(bytes);
  // Offset 4 goes to byte 100 of the copy.
  for (const int64_t size : {int64_t{5}, kMiB - 132, kMiB - 104, kMiB - 100}) {
    device->fill(device->allocate(size + 132).get(), 0xff, size + 132);
    const std::vector<ChunkRange> chunks{{4, size}};
    const Fetch fetched(*device, input, chunks);
    fetched.run();
    EXPECT_EQ(downloaded(fetched.start(0) - kSlackBefore, kSlackBefore), Bytes(kSlackBefore));
    EXPECT_EQ(downloaded(fetched.start(0) + size, kSlackAfter), Bytes(kSlackAfter));
  }
}

TEST_P(FetchTest, TheCopyLiesWhereZen3WritesItQuickly) {
  const CountingInput input(bytes);
  for (int64_t offset = 0; offset < 300; ++offset) {
    const std::vector<ChunkRange> chunks{{offset, kMiB}};
    const Fetch fetched(*device, input, chunks);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(fetched.start(0) - offset) % 128, 96U) << offset;
    EXPECT_GE(fetched.start(0), fetched.memory().get() + kSlackBefore) << offset;
  }
}

TEST_P(FetchTest, ABufferOnTheDeviceIsReadInPlaceAndFromTheCpu) {
  const DeviceArray<uint8_t> buffer(*device, bytes);
  const Source source = device->id().is_gpu() ? Source(GpuBuffer{buffer.data(), buffer.size()})
                                              : Source(HostBuffer{buffer.data(), buffer.size()});
  const auto input = open_input(source, device->stream());
  const std::vector<ChunkRange> chunks{{40, 9}};
  const Fetch fetched(*device, *input, chunks);
  EXPECT_TRUE(fetched.in_place());
  EXPECT_EQ(fetched.start(0), buffer.data() + 40);

  Bytes whole(bytes.size());
  input->read(0, whole);
  EXPECT_TRUE(whole == bytes);
  EXPECT_THROW(input->read(1, whole), InternalError);
  device = open_device({.device = "cpu"});
  expect_fetched(*input, random_chunks(input->size(), 1));
}

TEST_P(FetchTest, AWatchCanReadWhatHasArrived) {
  const CountingInput input(bytes);
  const std::vector<ChunkRange> chunks{{0, input.size()}};
  const Fetch fetch(*device, input, chunks);
  size_t asked = SIZE_MAX;
  fetch.run([&](const Arrival& arrival) {
    EXPECT_LE(arrival.bytes_left, asked);
    const int64_t size = std::max<int64_t>(arrival.end - fetch.start(0), 0);
    EXPECT_GE(size + arrival.bytes_left, bytes.size());
    EXPECT_TRUE(std::ranges::equal(downloaded(fetch.start(0), size), std::span(bytes).first(size)));
    return asked = arrival.bytes_left - std::min<size_t>(arrival.bytes_left, kMiB);
  });
  EXPECT_NE(asked, SIZE_MAX);
  EXPECT_THROW(fetch.run([](const Arrival&) -> size_t { throw LimitError("full"); }), LimitError);
}

TEST_P(FetchTest, AFileThatShrinksIsAnError) {
  const auto input = open_input(file.holding(bytes), nullptr);
  std::filesystem::resize_file(file.path, 3 * kMiB + 1);
  EXPECT_EQ(source_error([&] { expect_fetched(*input, {{0, input->size()}}); }),
            file.path.string() + ": the file shrank from 7340035 bytes while it was read");
  EXPECT_THROW(expect_fetched(*input, {{0, 3 * kMiB}}), SourceError);
}

TEST(InputTest, SaysWhyAPathCantBeRead) {
  const auto open = [](const std::filesystem::path& path) {
    return source_error([&] { open_input(path, nullptr); });
  };
  const ScratchPath scratch;
  const std::string name = scratch.path.string();
  EXPECT_EQ(open(name + "\n"), name + "\\n: No such file or directory");
  std::filesystem::create_directory(name);
  EXPECT_EQ(open(name), name + ": Is a directory");
  std::filesystem::remove(name);
  ASSERT_EQ(mkfifo(name.c_str(), 0600), 0);
  EXPECT_EQ(open(name), name + ": not a regular file; read it into memory first");
  EXPECT_THROW(open(name + '\0' + "x"), std::invalid_argument);
  EXPECT_THROW(open_input(HostBuffer{nullptr, 1}, nullptr), std::invalid_argument);
}

}  // namespace
}  // namespace parquetry
