// Brings column chunks to where the device can read them.
#pragma once

#include <span>

#include "format/chunk_range.hpp"
#include "io/input.hpp"

namespace parquetry {

/// How far a fetch has come. The copy is filled from its front.
struct Arrival {
  /// Chunks may be read up to here.
  const uint8_t* end = nullptr;
  size_t bytes_left = 0;
};

/// May use the device while a fetch goes on. It is called as the fetch begins, and gives the bytes
/// left at which to call it next; 0 for never.
using FetchWatch = std::function<size_t(const Arrival&)>;

class Prefetcher;

class Fetch {
 public:
  /// Finds the chunks their places, and reads nothing.
  Fetch(Device& device, const Input& input, std::span<const ChunkRange> chunks);

  /// A chunk's first byte on the device. It gets initialised slack around it (loads.hpp).
  [[nodiscard]] const uint8_t* start(size_t chunk) const;
  /// Whether the input is read where it lies.
  [[nodiscard]] bool in_place() const { return memory_ == nullptr; }
  [[nodiscard]] const Memory& memory() const { return memory_; }

  /// Work queued on the device after this call sees the bytes. A remote fetch calls no watch.
  void run(const FetchWatch& watch = {}) const;
  /// Runs fetches that copy from the same files to one Device as one upload, in their order. It
  /// calls use(i) on some host thread once fetch i has arrived, and ends when all those calls have.
  static void run_in_order(std::span<const Fetch* const> fetches,
                           const std::function<void(size_t)>& use);

  /// Bytes that follow one another in the input, and where they go in the copy.
  struct Extent {
    int64_t offset = 0;
    size_t size = 0;
    size_t place = 0;

    [[nodiscard]] size_t end() const { return place + size; }
  };

 private:
  [[nodiscard]] size_t copy_size() const;
  /// Whether replies go to the device as they come. Encrypted pages must first be whole.
  [[nodiscard]] bool streams() const { return input_.is_remote() && !input_.decrypts(); }
  /// Of the copy. They can be filled for as long as `held` lasts.
  [[nodiscard]] std::vector<StagingSlice> cut(Prefetcher& held) const;
  void fill(const StagingSlice& slice, uint8_t* bytes) const;
  static void run_remote(std::span<const Fetch* const> fetches,
                         const std::function<void(size_t)>& use);

  Device& device_;
  const Input& input_;
  std::span<const ChunkRange> chunks_;
  /// The wanted bytes, each once and in the input's order, with no gaps: one extent's bytes are the
  /// next one's slack.
  HostVector<Extent> extents_;
  Memory memory_;
  const uint8_t* base_ = nullptr;
};

}  // namespace parquetry
