// The run headers of the RLE and bit-packing hybrid.
#pragma once

#include "decode/index/stream.hpp"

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
  static constexpr uint32_t kLeastHopsPerSegment = 48;
  static constexpr uint32_t kMostHopsPerSegment = 96;
  static constexpr uint32_t kGuessCost = 2;
  static constexpr uint32_t kLongestShortHop = 12;
  /// At a width of 8 or 16 any bytes pass for runs, so ordinary pages are often walked whole.
  static constexpr uint32_t kLongHopLimit = 1536;

  PQ_INLINE RunFormat(PageStream& stream, uint32_t* tables)
      : StreamFormat(stream, tables),
        width_(stream.bit_width),
        value_bytes_(divide_up(width_, 8U)),
        excess_bits_(low_bits(value_bytes_ * 8) & ~low_bits(width_)) {}

  [[nodiscard]] PQ_INLINE Hop<uint32_t> hop(uint32_t at) const {
    uint32_t body = 0;
    return parse(at, body);
  }

  [[nodiscard]] PQ_INLINE Hop<uint32_t> usual_hop(uint32_t at) const {
    uint32_t body = 0;
    return parse<false>(at, body);
  }

  /// Writers end a packed run only for a repeated one, or because it is as long as they allow.
  static PQ_INLINE bool plausible(const Hop<uint32_t>& before, const Hop<uint32_t>& hop) {
    constexpr uint32_t kShortestFullHeader = 32 * 2 + 1;
    if ((before.header & hop.header & 1) == 0) return true;
    return before.header >= kShortestFullHeader && hop.header <= before.header;
  }

  [[nodiscard]] PQ_INLINE uint32_t least_segment_size() const {
    return size_ / divide_up(wanted_, 256U);
  }
  /// A CPU takes this bound for short runs too: it saves their count, and is near enough.
  [[nodiscard]] PQ_INLINE uint32_t known_items() const {
    return size_ <= 32 || (!kGpuForms && size_ <= wanted_ / 2 && starts_with_short_runs())
               ? size_ / 2 + 1
               : 0;
  }
  static PQ_INLINE uint64_t table_size(uint32_t items) { return room_for<Run>(items + 1ULL); }

  [[nodiscard]] PQ_INLINE Hop<uint32_t> emit(uint64_t table,
                                             const Progress<uint32_t>& progress) const {
    uint32_t body = 0;
    const Hop<uint32_t> hop = parse(progress.at, body);
    records<Run>(table)[progress.items] = {progress.weight, body | hop.header << 31};
    return hop;
  }

  PQ_INLINE void finish(uint64_t table, const Progress<uint32_t>& progress, Fault fault) const {
    records<Run>(table)[progress.items] = {min_of(progress.weight, wanted_), 0};
    publish(table, progress, fault);
  }

 private:
  [[nodiscard]] PQ_INLINE bool starts_with_short_runs() const {
    constexpr uint32_t kShortRun = 16;
    uint32_t at = 0;
    for (uint32_t run = 0; run < kProofHops; ++run) at = hop(at).next;
    return at <= kProofHops * kShortRun;
  }

  /// A sound run with a header of one or two bytes takes one round of loads and no branch.
  template <bool kAny = true>
  PQ_INLINE Hop<uint32_t> parse(uint32_t at, uint32_t& body) const {
    const auto [words] = load_scattered<6>(bytes_ + at);
    const uint32_t second = words[0] >> 7 & 1;
    const uint32_t header = (words[0] & 0x7f) | (words[0] >> 1 & 0x7f80) * second;
    const bool packed = (header & 1) != 0;
    const uint32_t count = header / 2;
    const uint32_t value = funnel(words[0], words[1], 8 + 8 * second);
    body = at + 1 + second;
    const uint32_t next = body + (packed ? count * width_ : value_bytes_);
    const bool sound = (header - 2 < (1U << 14) - 2) & (next <= size_) & (width_ != 0) &
                       (packed | ((value & excess_bits_) == 0));
    if (!sound) return kAny ? parse_any(at, body) : Hop<uint32_t>{at, 0, 0, Fault::kShortValues};
    look_hops_ahead(at, next);
    return {next, 1, min_of(packed ? count * 8 : count, wanted_), Fault::kNone, header};
  }

  PQ_INLINE Hop<uint32_t> parse_any(uint32_t at, uint32_t& body) const {
    body = at;
    const Hop<uint32_t> end{at, 0, 0, Fault::kShortValues};
    if (width_ == 0) return {at, 1, wanted_};
    uint64_t wide = 0;
    if (!read_varint(bytes_, size_, body, wide)) return end;
    // Longer runs are cut to what is wanted anyway.
    const uint32_t header = static_cast<uint32_t>(wide) | (wide >> 32 != 0 ? ~1U : 0);
    const uint32_t count = header / 2;
    const uint32_t left = size_ - body;
    if (count == 0) return end;
    if ((header & 1) != 0) {
      const uint64_t bytes = uint64_t{count} * width_;
      if (bytes > left) return cut_off(left, header);
      const uint32_t weight = count > wanted_ / 8 ? wanted_ : count * 8;
      return {body + static_cast<uint32_t>(bytes), 1, weight, Fault::kNone, header};
    }
    if (value_bytes_ > left) return end;
    if ((load_u32(bytes_ + body) & excess_bits_) != 0) return {at, 0, 0, Fault::kRunValue};
    return {body + value_bytes_, 1, min_of(count, wanted_), Fault::kNone, header};
  }

  /// A last packed run may lack its padding.
  [[nodiscard]] PQ_INLINE Hop<uint32_t> cut_off(uint32_t left, uint32_t header) const {
    const uint32_t groups = left / width_;
    const uint32_t values =
        groups > wanted_ / 8 ? wanted_ : groups * 8 + left % width_ * 8 / width_;
    return {size_, values != 0 ? 1U : 0U, min_of(values, wanted_), Fault::kShortValues, header};
  }

  uint32_t width_;
  /// Of a repeated value, and those of their bits that must be clear.
  uint32_t value_bytes_;
  uint32_t excess_bits_;
};

}  // namespace parquetry
