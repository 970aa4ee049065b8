// The run headers of the RLE and bit-packing hybrid.
#pragma once

#include "index/stream.hpp"

namespace parquetry {

struct alignas(8) Run {
  static constexpr uint32_t kPacked = 1U << 31;

  /// The index of its first value.
  uint32_t first;
  /// Where its packed values or its one repeated value start, and the flag kPacked.
  uint32_t place;

  [[nodiscard]] PQ_INLINE bool packed() const { return (place & kPacked) != 0; }
  [[nodiscard]] PQ_INLINE uint32_t position() const { return place & ~kPacked; }
};

PQ_INLINE const Run* runs_of(const PageStream& stream) {
  return reinterpret_cast<const Run*>(stream.table);
}

PQ_INLINE Run load_run(const Run* run) {
  const Words<2> words = load(reinterpret_cast<const Words<2>*>(run));
  return {words.word[0], words.word[1]};
}

class RunFormat : public StreamFormat {
 public:
  static constexpr uint32_t kProofHops = 8;
  static constexpr uint32_t kLeastHopsPerSegment = 24;

  PQ_INLINE RunFormat(PageStream& stream, uint32_t* tables)
      : StreamFormat(stream, tables), width_(stream.bit_width) {}

  [[nodiscard]] PQ_INLINE Hop<uint32_t> hop(uint32_t at) const {
    uint32_t body = 0;
    return parse(at, body);
  }

  /// Writers end a packed run only for a repeated one, or because it is as long as they allow.
  static PQ_INLINE bool plausible(const Hop<uint32_t>& before, const Hop<uint32_t>& hop) {
    constexpr uint32_t kShortestFullHeader = 32 * 2 + 1;
    if ((before.header & hop.header & 1) == 0) return true;
    return before.header >= kShortestFullHeader && hop.header <= before.header;
  }

  [[nodiscard]] PQ_INLINE uint32_t known_items() const { return size_ <= 32 ? size_ / 2 + 1 : 0; }
  static PQ_INLINE uint64_t table_size(uint32_t items) { return room_for<Run>(items + 1ULL); }

  [[nodiscard]] PQ_INLINE Hop<uint32_t> emit(uint64_t table,
                                             const Progress<uint32_t>& progress) const {
    uint32_t body = 0;
    const Hop<uint32_t> hop = parse(progress.at, body);
    records<Run>(table)[progress.items] = {progress.weight, body | hop.header << 31};
    return hop;
  }

  PQ_INLINE void finish(uint64_t table, const Progress<uint32_t>& progress, Fault fault) const {
    records<Run>(table)[progress.items] = {lesser(progress.weight, wanted_), 0};
    publish(table, progress, fault);
  }

 private:
  PQ_INLINE Hop<uint32_t> parse(uint32_t at, uint32_t& body) const {
    const Hop<uint32_t> end{at, 0, 0, Fault::kShortValues};
    if (width_ == 0) return {at, 1, wanted_};
    if (at >= size_) return end;
    uint32_t header = load(bytes_ + at);
    body = at + 1;
    if (header >= 0x80) {
      uint64_t high = 0;
      if (!read_varint(bytes_, size_, body, high)) return end;
      // Longer runs are cut to what is wanted anyway.
      header =
          high >> 25 != 0 ? ~1U | (header & 1) : static_cast<uint32_t>(high << 7) | (header & 0x7f);
    }
    const uint32_t count = header / 2;
    const uint32_t left = size_ - body;
    if (count == 0) return end;
    if ((header & 1) != 0) {
      const uint64_t bytes = uint64_t{count} * width_;
      if (bytes > left) return cut_off(left, header);
      const uint32_t weight = count > wanted_ / 8 ? wanted_ : count * 8;
      return {body + static_cast<uint32_t>(bytes), 1, weight, Fault::kNone, header};
    }
    const uint32_t bytes = divide_up(width_, 8U);
    if (bytes > left) return end;
    if (load(bytes_ + body + bytes - 1) >> (width_ + 8 - bytes * 8) != 0) {
      return {at, 0, 0, Fault::kRunValue};
    }
    return {body + bytes, 1, lesser(count, wanted_), Fault::kNone, header};
  }

  /// A last packed run may lack its padding.
  [[nodiscard]] PQ_INLINE Hop<uint32_t> cut_off(uint32_t left, uint32_t header) const {
    const uint32_t groups = left / width_;
    const uint32_t values =
        groups > wanted_ / 8 ? wanted_ : groups * 8 + left % width_ * 8 / width_;
    return {size_, values != 0 ? 1U : 0U, lesser(values, wanted_), Fault::kShortValues, header};
  }

  uint32_t width_;
};

}  // namespace parquetry
