// A warp tests 1,024 rows: neighbouring lanes load neighbouring values, and each lane ends up with
// one word of the mask.
#pragma once

#include <type_traits>

#include "base/lanes/loads.hpp"
#include "base/lanes/search.hpp"
#include "column/offsets.hpp"
#include "filter/host_tests.hpp"
#include "filter/keys.hpp"

namespace parquetry {

inline constexpr uint32_t kRowsPerTest = lanes::kCount * 32;

using MaskWords = lanes::PerLane<uint32_t>;

/// The key of a number, most significant word first.
template <uint32_t kWords>
struct NumberKey {
  uint64_t word[kWords];
};

struct BytesKey {
  const uint8_t* bytes;
  uint64_t size;
};

template <uint32_t kWords>
PQ_INLINE bool operator<(const NumberKey<kWords>& a, const NumberKey<kWords>& b) {
  if constexpr (!kGpuForms && kWords == 2) {
    // With no branch.
    return (__uint128_t{a.word[0]} << 64 | a.word[1]) < (__uint128_t{b.word[0]} << 64 | b.word[1]);
  }
  bool less = false;
  PQ_UNROLL
  for (uint32_t i = kWords; i-- != 0;) less = a.word[i] == b.word[i] ? less : a.word[i] < b.word[i];
  return less;
}

template <uint32_t kWords>
PQ_INLINE bool operator==(const NumberKey<kWords>& a, const NumberKey<kWords>& b) {
  if constexpr (!kGpuForms) return (a < b) == (b < a);
  return !(a < b) && !(b < a);
}

/// Negative, zero or positive, by the first bytes that differ among those that both have.
PQ_INLINE int first_difference(const BytesKey& a, const BytesKey& b) {
  for (uint64_t i = 0; i < min_of(a.size, b.size); ++i) {
    if (const int difference = load(a.bytes + i) - load(b.bytes + i)) return difference;
  }
  return 0;
}

PQ_INLINE bool operator<(const BytesKey& a, const BytesKey& b) {
  const int difference = first_difference(a, b);
  return difference != 0 ? difference < 0 : a.size < b.size;
}

PQ_INLINE bool operator==(const BytesKey& a, const BytesKey& b) {
  return a.size == b.size && first_difference(a, b) == 0;
}

/// Without offsets, all values have one width.
PQ_INLINE BytesKey bytes_at(const uint8_t* values, Offsets offsets, uint32_t width, uint64_t slot) {
  if (offsets.data == nullptr) return {values + slot * width, width};
  return {values + offsets[slot], offsets[slot + 1] - offsets[slot]};
}

/// A ValueSet and an array, without their nulls.
struct KeyTest {
  const uint8_t* values = nullptr;
  /// Null for values of one width.
  Offsets offsets;
  uint64_t length = 0;
  /// Numbers' keys; or key_count + 1 offsets into the bytes that follow them. For a CPU, keys of
  /// one word are followed by their KeyBloom.
  const uint64_t* keys = nullptr;
  uint32_t key_count = 0;
  uint32_t width = 0;
  KeyForm form = KeyForm::kNone;
  bool listed = false;
  /// Not null if the values are indices: a bit for each entry of their dictionary, set if it is one
  /// of the keys or lies between them, or meets the predicate.
  const uint32_t* entry_bits = nullptr;
  uint64_t entries = 0;

  /// For the rows from `first`, which is below `length`. The bits past the last row mean nothing.
  [[nodiscard]] PQ_INLINE MaskWords hits(uint64_t first) const {
    if (entry_bits != nullptr) return by_width(first, LookUp{});
    if (key_count == 0) return {};
    if (form == KeyForm::kBytes) return test_bytes(first);
    if (form == KeyForm::kBit) {
      return test_numbers<1>(first, [&](uint64_t row) {
        return NumberKey<1>{{uint64_t{load(values + row / 8)} >> row % 8 & 1}};
      });
    }
    if (width == 16) return test_wide<2>(first);
    if (width == 32) return test_wide<4>(first);
    return by_width(first, Compare{});
  }

 private:
  struct LookUp {};
  struct Compare {};

  /// test(fetch(row)) for each row. kBatch fetches are under way at once.
  template <uint32_t kBatch, class Fetch, class Test>
  [[nodiscard]] PQ_INLINE MaskWords collect(uint64_t first, Fetch fetch, Test test) const {
    const auto last = static_cast<uint32_t>(min_of<uint64_t>(length - first, kRowsPerTest)) - 1;
    if constexpr (!kGpuForms) {
      return pack_answers(last + 1, [&](size_t row) { return test(fetch(first + row)); });
    }
    MaskWords words{};
    PQ_NO_UNROLL
    for (uint32_t word = 0; word * 32 <= last; word += kBatch) {
      lanes::PerLane<decltype(fetch(first))> fetched[kBatch];
      PQ_UNROLL
      for (uint32_t i = 0; i < kBatch; ++i) {
        lanes::each([&](uint32_t lane) {
          fetched[i][lane] = fetch(first + min_of((word + i) * 32 + lane, last));
        });
      }
      PQ_UNROLL
      for (uint32_t i = 0; i < kBatch; ++i) {
        const uint32_t bits = lanes::ballot([&](uint32_t lane) { return test(fetched[i][lane]); });
        lanes::each([&](uint32_t lane) { words[lane] = lane == word + i ? bits : words[lane]; });
      }
    }
    return words;
  }

  /// `recode` turns what `fetch` gives into a key, and literal(i) is one of `keys`.
  template <uint32_t kBatch, class Fetch, class Recode, class Literal>
  [[nodiscard]] PQ_INLINE MaskWords test_keys(uint64_t first, Fetch fetch, Recode recode,
                                              Literal literal) const {
    if (key_count > 2) {
      return collect<1>(first, fetch, [&](const auto& value) {
        const auto key = recode(value);
        if constexpr (!kGpuForms && std::is_same_v<decltype(key), const NumberKey<1>>) {
          if (!KeyBloom(key_count).may_have(keys + key_count, key.word[0])) return false;
        }
        return literal(last_at_most(key_count, 0,
                                    [&](uint32_t i) { return +(key < literal(i)); })) == key;
      });
    }
    const auto low = literal(0);
    const auto high = literal(key_count - 1);
    const bool two = key_count == 2;
    if constexpr (!kGpuForms) {
      // A loop for each form, as a branch on one comparison's answer would often be mispredicted.
      const auto where = [&](auto test) {
        return collect<1>(first, fetch, [&](const auto& value) { return test(recode(value)); });
      };
      if (!two && listed) return where([&](const auto& key) { return key == low; });
      if (!two) return where([&](const auto& key) { return !(key < low); });
      if (listed) return where([&](const auto& key) { return (key == low) != (key == high); });
      return where([&](const auto& key) { return (key < low) != (key < high); });
    }
    return collect<kBatch>(first, fetch, [&](const auto& value) {
      const auto key = recode(value);
      return listed ? key == low || (two && key == high) : !(key < low) && (!two || key < high);
    });
  }

  template <uint32_t kWords>
  [[nodiscard]] PQ_INLINE NumberKey<kWords> number_literal(uint32_t index) const {
    NumberKey<kWords> key;
    PQ_UNROLL
    for (uint32_t i = 0; i < kWords; ++i) key.word[i] = load(keys + size_t{index} * kWords + i);
    return key;
  }

  template <uint32_t kWords, class Fetch>
  [[nodiscard]] PQ_INLINE MaskWords test_numbers(uint64_t first, Fetch fetch) const {
    return test_keys<kWords == 1 ? 4 : 8 / kWords>(
        first, fetch, [](const auto& key) { return key; },
        [&](uint32_t i) { return number_literal<kWords>(i); });
  }

  template <uint32_t kWords>
  [[nodiscard]] PQ_INLINE MaskWords test_wide(uint64_t first) const {
    return test_numbers<kWords>(first, [&](uint64_t row) {
      const auto* top = reinterpret_cast<const Words<4>*>(values) + (row + 1) * (kWords / 2) - 1;
      NumberKey<kWords> key;
      PQ_UNROLL
      for (uint32_t i = 0; i < kWords; i += 2) {
        const Words<4> words = load(top - i / 2);
        key.word[i] = uint64_t{words.word[3]} << 32 | words.word[2];
        key.word[i + 1] = uint64_t{words.word[1]} << 32 | words.word[0];
      }
      key.word[0] ^= kSignBit;
      return key;
    });
  }

  [[nodiscard]] PQ_INLINE MaskWords test_bytes(uint64_t first) const {
    const auto* literals = reinterpret_cast<const uint8_t*>(keys + key_count + 1);
    return test_keys<1>(
        first, [&](uint64_t row) { return bytes_at(values, offsets, width, row); },
        [](const BytesKey& key) { return key; },
        [&](uint32_t i) {
          return BytesKey{literals + load(keys + i), load(keys + i + 1) - load(keys + i)};
        });
  }

  template <class Way>
  [[nodiscard]] PQ_INLINE MaskWords by_width(uint64_t first, Way way) const {
    if (width == 1) return test_words<uint8_t>(first, way);
    if (width == 2) return test_words<uint16_t>(first, way);
    return width == 4 ? test_words<uint32_t>(first, way) : test_words<uint64_t>(first, way);
  }

  template <class Word, class Way>
  [[nodiscard]] PQ_INLINE MaskWords test_words(uint64_t first, Way /*way*/) const {
    constexpr uint32_t kBatch = kOnGpu ? 8 : 1;
    const auto fetch = [&](uint64_t row) {
      return load(reinterpret_cast<const Word*>(values) + row);
    };
    if constexpr (std::is_same_v<Way, LookUp>) {
      return collect<kBatch>(first, fetch, [&](Word index) {
        return index < entries && (load(entry_bits + index / 32) >> index % 32 & 1) != 0;
      });
    } else {
      const auto literal = [&](uint32_t i) { return number_literal<1>(i); };
      if constexpr (sizeof(Word) > 1) {
        const auto recode = [](Word bits) { return NumberKey<1>{{float_key(bits)}}; };
        if (form == KeyForm::kFloat) return test_keys<kBatch>(first, fetch, recode, literal);
      }
      // Flipping the sign bit gives unsigned order, and the shift makes it the key of an int64.
      const uint64_t sign = form == KeyForm::kSigned ? uint64_t{1} << (sizeof(Word) * 8 - 1) : 0;
      const uint64_t shift = form == KeyForm::kSigned ? kSignBit - sign : 0;
      const auto recode = [&](Word bits) { return NumberKey<1>{{(bits ^ sign) + shift}}; };
      return test_keys<kBatch>(first, fetch, recode, literal);
    }
  }
};

/// Fills KeyTest::entry_bits.
struct TestEntries {
  static constexpr const char* kName = "filter dictionaries";
  struct Shared {};

  struct Dictionary {
    KeyTest test;
    uint32_t* bits = nullptr;
    uint32_t first_item = 0;
  };

  const Dictionary* dictionaries;
  uint32_t count;

  PQ_INLINE void operator()(uint32_t item, Shared& /*shared*/) const {
    const Dictionary dictionary = dictionaries[last_at_most(
        count, item, [&](uint32_t i) { return dictionaries[i].first_item; })];
    const uint64_t first = uint64_t{item - dictionary.first_item} * kRowsPerTest;
    const MaskWords words = dictionary.test.hits(first);
    lanes::each([&](uint32_t lane) { dictionary.bits[first / 32 + lane] = words[lane]; });
  }
};

/// The most places that rows can be waiting at in TestRows: one for each level of the filter.
inline constexpr uint32_t kMostLabels = 64;

/// One test of a filter, as an instruction. It sends some of the rows that reach it ahead to a
/// label, or drops them, and the rest go on to the next. Labels nest, so they form a stack.
struct RowTest {
  static constexpr uint8_t kDrop = 255;

  KeyTest test;
  /// If not null: a predicate's bit for each row, in place of the keys.
  const uint32_t* row_bits = nullptr;
  /// The validity of the columns and of the structs around them, among TestRows::bitmaps.
  uint32_t first_bitmap = 0;
  uint32_t end_bitmap = 0;
  bool all_null = false;
  bool negated = false;
  bool has_null = false;
  /// Else those that don't meet it leave.
  bool leaves_if_met = false;
  uint8_t label = kDrop;
  /// The height of the stack during the test, and after it. The rows of popped labels go on too.
  uint8_t labels = 0;
  uint8_t labels_after = 0;
};

/// The rows that pass the last test match.
struct TestRows {
  static constexpr const char* kName = "filter rows";
  /// It mostly waits for loads, and 56 registers let nine blocks share a multiprocessor.
  static constexpr uint32_t kResidentThreads = 1152;
  struct Shared {};

  /// With none, every row matches.
  const RowTest* tests;
  uint32_t count;
  const uint32_t* const* bitmaps;
  uint64_t rows;
  /// May be null.
  const uint32_t* given;
  /// With a spare word.
  uint32_t* mask;

  PQ_INLINE void operator()(uint32_t item, Shared& /*shared*/) const {
    const uint64_t first = uint64_t{item} * kRowsPerTest;
    MaskWords open = lanes::per_lane([&](uint32_t lane) {
      const uint64_t row = first + uint64_t{lane} * 32;
      if (row >= rows) return 0U;
      const uint32_t bits = low_bits(static_cast<uint32_t>(min_of<uint64_t>(rows - row, 32)));
      return given != nullptr ? bits & load(given + row / 32) : bits;
    });
    MaskWords waiting[kMostLabels];
    uint32_t labels = 0;
    for (uint32_t i = 0; i < count; ++i) {
      const RowTest test = tests[i];
      while (labels < test.labels) waiting[labels++] = {};
      if (lanes::ballot([&](uint32_t lane) { return open[lane] != 0; }) != 0) {
        const MaskWords hits = test.test.hits(first);
        lanes::each([&](uint32_t lane) {
          // A word past the last row has no bit set, so no bitmap is read beyond its end.
          if (open[lane] == 0) return;
          const uint32_t met = meeting(test, first / 32 + lane, hits[lane]);
          const uint32_t leaving = open[lane] & (test.leaves_if_met ? met : ~met);
          open[lane] ^= leaving;
          if (test.label != RowTest::kDrop) waiting[test.label][lane] |= leaving;
        });
      }
      for (; labels > test.labels_after; --labels)
        lanes::each([&](uint32_t lane) { open[lane] |= waiting[labels - 1][lane]; });
    }
    lanes::each([&](uint32_t lane) {
      const uint64_t word = first / 32 + lane;
      if (word <= divide_up<uint64_t>(rows, 32)) mask[word] = open[lane];
    });
  }

 private:
  [[nodiscard]] PQ_INLINE uint32_t meeting(const RowTest& test, uint64_t word,
                                           uint32_t hits) const {
    if (test.row_bits != nullptr) hits = load(test.row_bits + word);
    uint32_t valid = test.all_null ? 0 : ~0U;
    for (uint32_t i = test.first_bitmap; i < test.end_bitmap; ++i) valid &= load(bitmaps[i] + word);
    return (valid & (test.negated ? ~hits : hits)) | (test.has_null ? ~valid : 0);
  }
};

}  // namespace parquetry
