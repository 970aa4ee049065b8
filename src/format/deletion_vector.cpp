#include "format/deletion_vector.hpp"

#include <algorithm>
#include <bit>
#include <string>
#include <utility>

#include "parquetry/error.hpp"

namespace parquetry {
namespace {

// From the RoaringFormatSpec.
constexpr uint32_t kCookie = 12346;
constexpr uint32_t kCookieWithRuns = 12347;
constexpr uint32_t kMostInArray = 4096;
constexpr uint32_t kLeastWithOffsets = 4;

[[noreturn]] void refuse(const char* cause) {
  throw CorruptFileError(std::string("its deletion vector ") + cause);
}

std::string_view take_bytes(std::string_view& rest, size_t size) {
  if (size > rest.size()) refuse("is cut short");
  return std::exchange(rest, rest.substr(size)).substr(0, size);
}

template <class Number>
Number take(std::string_view& rest) {
  Number number = 0;
  take_bytes(rest, sizeof(number)).copy(reinterpret_cast<char*>(&number), sizeof(number));
  return number;
}

bool starts_with_cookie(std::string_view bytes) {
  const auto word = take<uint32_t>(bytes);
  return word == kCookie || word % RoaringContainer::kPositions == kCookieWithRuns;
}

template <class Take>
void visit(const RoaringContainer& container, int64_t begin, int64_t end, const Take& take) {
  for (uint32_t item = 0; item < container.items; ++item) container.visit(item, begin, end, take);
}

/// Counts come from the cardinalities and masks from the items, so the two must agree.
void check(const RoaringContainer& container) {
  int64_t next = 0;
  int64_t count = 0;
  visit(container, 0, INT64_MAX, [&](int64_t position, uint32_t bits) {
    if (position < next) refuse("has positions out of order");
    next = position + std::bit_width(bits);
    count += count_bits(bits);
  });
  if (next > container.first + RoaringContainer::kPositions) refuse("has a run that is too long");
  if (count != container.cardinality) refuse("has a wrong count of positions");
}

/// Takes a bitmap of 32 bits, whose positions count from `base`.
void take_bitmap(std::string_view& rest, int64_t base, std::vector<RoaringContainer>& containers) {
  if (!starts_with_cookie(rest)) refuse("is no Roaring bitmap");
  const auto cookie = take<uint32_t>(rest);
  const bool has_runs = cookie != kCookie;
  const size_t count = has_runs ? (cookie >> 16) + 1 : take<uint32_t>(rest);
  const std::string_view run_flags = take_bytes(rest, has_runs ? divide_up<size_t>(count, 8) : 0);
  std::string_view headers = take_bytes(rest, 4 * count);
  if (!has_runs || count >= kLeastWithOffsets) take_bytes(rest, 4 * count);
  for (size_t i = 0; i < count; ++i) {
    RoaringContainer container{.first = base + (int64_t{take<uint16_t>(headers)} << 16)};
    container.items = container.cardinality = take<uint16_t>(headers) + 1;
    if (has_runs && (run_flags[i / 8] >> i % 8 & 1) != 0) {
      container.kind = RoaringContainer::kRuns;
      container.items = take<uint16_t>(rest);
    } else if (container.cardinality > kMostInArray) {
      container.kind = RoaringContainer::kBitset;
      container.items = RoaringContainer::kPositions / 32;
    }
    container.bytes = reinterpret_cast<const uint8_t*>(take_bytes(rest, container.size()).data());
    if (!containers.empty() && containers.back().first >= container.first)
      refuse("has positions out of order");
    check(container);
    containers.push_back(container);
  }
}

}  // namespace

DeletionVector::DeletionVector(std::string_view bytes) {
  if (bytes.empty()) return;
  // A bitmap of 64 bits starts with its number of parts, which no file has the rows to make a
  // cookie.
  if (starts_with_cookie(bytes)) {
    take_bitmap(bytes, 0, containers_);
  } else {
    for (auto parts = take<uint64_t>(bytes); parts != 0; --parts) {
      const int64_t high = take<uint32_t>(bytes);
      if (high >= INT32_MAX) refuse("has a position beyond any file's rows");
      take_bitmap(bytes, high << 32, containers_);
    }
  }
  if (!bytes.empty()) refuse("has bytes after its end");
}

std::span<const RoaringContainer> DeletionVector::containers(int64_t begin, int64_t end) const {
  const auto from = [&](int64_t first) {
    return std::ranges::lower_bound(containers_, first, {}, &RoaringContainer::first);
  };
  return {from(begin - RoaringContainer::kPositions + 1), from(end)};
}

int64_t DeletionVector::count(int64_t begin, int64_t end) const {
  int64_t count = 0;
  for (const RoaringContainer& container : containers(begin, end)) {
    if (container.first >= begin && container.first + RoaringContainer::kPositions <= end) {
      count += container.cardinality;
    } else {
      visit(container, begin, end,
            [&](int64_t /*position*/, uint32_t bits) { count += count_bits(bits); });
    }
  }
  return count;
}

std::vector<int64_t> DeletionVector::positions(int64_t begin, int64_t end) const {
  std::vector<int64_t> positions;
  for (const RoaringContainer& container : containers(begin, end)) {
    visit(container, begin, end, [&](int64_t position, uint32_t bits) {
      for (; bits != 0; bits &= bits - 1) positions.push_back(position + lowest_bit(bits));
    });
  }
  return positions;
}

}  // namespace parquetry
