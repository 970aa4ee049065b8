#include "filter/bloom_filter.hpp"

#include <xxhash.h>

#include "format/thrift.hpp"

namespace parquetry {
namespace {

constexpr int64_t kBlockSize = 32;
/// Today's headers have some 16 bytes.
constexpr int64_t kMaxHeaderBytes = 256;
constexpr uint32_t kSalts[] = {0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d,
                               0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31};

}  // namespace

Extent find_bloom_blocks(const Input& input, const ChunkInfo& info) {
  const auto [offset, stated_size] = info.bloom_filter;
  const int64_t room = min_of(info.room_at(offset), stated_size != 0 ? stated_size : INT64_MAX);
  const std::vector<uint8_t> header =
      info.read(input, {offset, min_of(room, kMaxHeaderBytes)}, ModuleType::kBloomHeader);
  ThriftReader reader(header.data(), header.size());
  int64_t size = 0;
  // The algorithm, the hash and the compression are unions, in fields 2 to 4.
  constexpr uint32_t kUnions = 0b11100;
  uint32_t known = 0;
  for (ThriftField field; reader.next(field);) {
    if (field.tag() == tag(1, Wire::kI32)) {
      size = reader.i32();
      continue;
    }
    if (ThriftField member; field.type == Wire::kStruct && field.id <= 4 &&
                            ThriftReader(reader).next(member) && member.id == 1) {
      known |= 1U << field.id;
    }
    reader.skip(field.type);
  }
  const int64_t header_size =
      info.chunk().encrypted ? std::ssize(header) + kModuleOverhead : reader.position();
  if (reader.failed() || known != kUnions || size <= 0 || size % kBlockSize != 0 ||
      size > room - header_size) {
    return {};
  }
  return {offset + header_size, size};
}

BloomProbe::BloomProbe(std::string_view value, int64_t size)
    : hash_(XXH64(value.data(), value.size(), 0)),
      offset_(static_cast<int64_t>((hash_ >> 32) * (size / kBlockSize) >> 32) * kBlockSize) {}

bool BloomProbe::passes(const uint8_t* block) const {
  for (size_t i = 0; i < std::size(kSalts); ++i) {
    const uint32_t bit = static_cast<uint32_t>(hash_) * kSalts[i] >> 27;
    if ((load_u32(block + i * sizeof(uint32_t)) >> bit & 1) == 0) return false;
  }
  return true;
}

}  // namespace parquetry
