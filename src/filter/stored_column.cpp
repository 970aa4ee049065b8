#include "filter/stored_column.hpp"

#include <algorithm>
#include <cmath>

namespace parquetry {
namespace {

using namespace statistic;

/// All writers have always compared these alike, so their deprecated bounds are good too.
constexpr uint16_t kPlainOrder = kSigned | kTime;

uint16_t kind_of_bounds(const Annotation& annotation, const LeafType& leaf, const KeyType& type) {
  const Logical logical = annotation.kind;
  if (type.form == KeyForm::kNone || logical == Logical::kInterval ||
      logical == Logical::kGeometry || logical == Logical::kGeography ||
      logical == Logical::kUnknown || annotation.replaces_misfit) {
    return 0;
  }
  const bool fixed = leaf.physical == PhysicalType::kFixedLenByteArray;
  if (type.form == KeyForm::kBytes) return fixed ? kFixedBytes : kBytes;
  if (type.form == KeyForm::kFloat) return fixed ? kFloat16 : kFloat;
  if (leaf.conversion == Conversion::kBigEndian) return fixed ? kFixedDecimal : kDecimalBytes;
  // Timestamps of 12 bytes, which writers have compared in several ways.
  if (leaf.conversion != Conversion::kLittleEndian) return 0;
  if (type.form == KeyForm::kUnsigned) return kUnsigned;
  return type.kind == ValueKind::kTimeOfDay || type.kind == ValueKind::kDuration ? kTime : kSigned;
}

template <class T>
T from_plain(std::string_view plain) {
  T value;
  plain.copy(reinterpret_cast<char*>(&value), sizeof(value));
  return value;
}

template <class T>
std::string to_plain(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

/// Of a little-endian integer, cut or extended.
std::string resized(std::string integer, size_t size, bool is_signed) {
  integer.resize(size, is_signed && static_cast<int8_t>(integer.back()) < 0 ? '\xff' : '\0');
  return integer;
}

std::string reversed(const std::string& bytes) { return {bytes.rbegin(), bytes.rend()}; }

/// Turns a big-endian signed integer into its key, and back.
std::string sign_flipped(std::string bytes) {
  bytes[0] = static_cast<char>(bytes[0] ^ '\x80');
  return bytes;
}

}  // namespace

StoredColumn::StoredColumn(const Footer& footer, const Field& leaf, ColumnOrder order, Trust trust)
    : leaf_(leaf.leaf), type_(key_type(leaf)), trust_(trust) {
  const SchemaNode& node = footer.schema.nodes[footer.schema.columns[leaf.column]];
  const bool known_order = order == ColumnOrder::kNone || order == ColumnOrder::kByType ||
                           (order == ColumnOrder::kTotal && type_.form == KeyForm::kFloat);
  kind_ = known_order ? kind_of_bounds(node.annotation, leaf_, type_) : 0;
  states_order_ = order != ColumnOrder::kNone || (kind_ & kPlainOrder) != 0 ||
                  (trust.chunks & kImpliedOrder) != 0;
  nullable_ = node.definition_level != 0;
  top_level_ = node.parent == 0;
  if (leaf_.calendar != Calendar::kProleptic) {
    // Spark changes nothing from 1900 on.
    constexpr Date kSecondDayOf1900{-25'566};
    first_unchanged_ = place_of(kSecondDayOf1900, type_).ceiling.value_or(Key());
  }
}

std::optional<KeyRange> StoredColumn::claimed_bounds(const Statistics& statistics) const {
  if (kind_ == 0) return std::nullopt;
  const bool has_new = statistics.bounds.min || statistics.bounds.max;
  if (!has_new && (kind_ & (kPlainOrder | kFloat)) == 0) return std::nullopt;
  const auto& [min, max] = has_new ? statistics.bounds : statistics.deprecated;
  if (!min || !max) return std::nullopt;
  std::optional<Key> low = key_of(*min);
  std::optional<Key> high = key_of(*max);
  if (!low || !high || *low < first_unchanged_) return std::nullopt;
  return KeyRange{std::move(*low), std::move(*high)};
}

Contents StoredColumn::contents(const Statistics& statistics, uint16_t trusted) const {
  if (type_.form == KeyForm::kNone) return {.values = false, .nans = false};
  const bool floats = type_.form == KeyForm::kFloat;
  const int64_t nulls = (trusted & kNullCount) != 0 ? statistics.nulls : -1;
  const int64_t nans = (trusted & kNanCount) != 0 && floats ? statistics.nans : -1;
  // A column index has no other way than an empty bound to say that it knows none.
  const StoredBounds& old = statistics.deprecated;
  const bool has_bounds = !statistics.bounds.max.value_or(old.max.value_or("")).empty();
  std::optional<KeyRange> bounds;
  if (has_bounds && states_order_ && (trusted & kind_) != 0) bounds = claimed_bounds(statistics);
  if (bounds && floats) {
    if (bounds->low == float_key_of(0.0)) bounds->low = float_key_of(-0.0);
    if (bounds->high == float_key_of(-0.0)) bounds->high = float_key_of(0.0);
  }

  const bool all_null = nulls == statistics.rows;
  const bool two_claims =
      (kind_ & kPlainOrder) != 0 && old.min && old.max && statistics.bounds.max.has_value();
  if (nulls > (nullable_ ? statistics.rows : 0) ||
      nans > statistics.rows - std::max<int64_t>(nulls, 0) || (all_null && has_bounds) ||
      (bounds && bounds->high < bounds->low) || (two_claims && old != statistics.bounds)) {
    return {.nulls = nullable_, .nans = floats};
  }
  // Some writers leave the nulls of a struct out of its fields' counts.
  return {.nulls = nullable_ && !(top_level_ && nulls == 0),
          .values = !all_null,
          // Bounds that could not be used may be NaNs.
          .nans = floats && (nans != 0 || (has_bounds && !bounds)),
          .bounds = std::move(bounds),
          .box = trusted != 0 ? statistics.box : std::nullopt};
}

Contents StoredColumn::chunk_contents(const Statistics& chunk) const {
  return contents(chunk, trust_.chunks);
}

std::vector<Contents> StoredColumn::page_contents(const Statistics& chunk,
                                                  std::span<const Statistics> pages) const {
  std::vector<Contents> found;
  found.reserve(pages.size());
  for (const Statistics& page : pages) found.push_back(contents(page, trust_.pages));
  const std::optional<KeyRange> bounds = chunk_contents(chunk).bounds;
  if (!counts_agree(chunk, pages) || (bounds && !bounds_agree(*bounds, found))) return {};
  return found;
}

bool StoredColumn::counts_agree(const Statistics& chunk, std::span<const Statistics> pages) const {
  const auto add_up = [&](uint16_t kind, int64_t Statistics::* count) {
    if ((trust_.chunks & trust_.pages & kind) == 0 || chunk.*count < 0) return true;
    __int128_t sum = 0;
    for (const Statistics& page : pages) {
      if (page.*count < 0) return true;
      sum += page.*count;
    }
    return sum == chunk.*count;
  };
  return add_up(kNullCount, &Statistics::nulls) && add_up(kNanCount, &Statistics::nans);
}

bool StoredColumn::bounds_agree(const KeyRange& chunk, std::span<const Contents> pages) const {
  bool reach_low = false;
  bool reach_high = false;
  for (const Contents& page : pages) {
    if (!page.bounds) {
      reach_low |= page.values;
      reach_high |= page.values;
      continue;
    }
    const auto& [low, high] = *page.bounds;
    // Truncation may widen the bounds of a page's strings beyond the chunk's.
    if (type_.form == KeyForm::kBytes ? high < chunk.low || chunk.high < low
                                      : low < chunk.low || chunk.high < high) {
      return false;
    }
    reach_low |= low <= chunk.low;
    reach_high |= chunk.high <= high;
  }
  return reach_low && reach_high;
}

bool StoredColumn::trusts_pages() const { return (trust_.pages & (kind_ | kNullCount)) != 0; }

bool StoredColumn::trusts_bloom_filter() const {
  return (trust_.chunks & kBloomFilter) != 0 && kind_ != 0;
}

std::optional<Key> StoredColumn::key_of(std::string_view plain) const {
  if (type_.form == KeyForm::kBytes) return Key(plain);
  const size_t size = type_.form == KeyForm::kBit ? 1 : leaf_.stored_width;
  if (plain.empty() || (size != 0 && plain.size() != size)) return std::nullopt;
  if (type_.form == KeyForm::kBit) return word_key(plain[0] & 1);
  if (type_.form != KeyForm::kFloat) {
    const std::string bytes(plain);
    return integer_key(leaf_.conversion == Conversion::kBigEndian ? reversed(bytes) : bytes);
  }
  Key key = word_key(size == 2   ? float_key(from_plain<uint16_t>(plain))
                     : size == 4 ? float_key(from_plain<uint32_t>(plain))
                                 : float_key(from_plain<uint64_t>(plain)));
  if (key < float_key_of(-HUGE_VAL) || key > float_key_of(HUGE_VAL)) return std::nullopt;
  return key;
}

std::optional<Key> StoredColumn::integer_key(const std::string& little_endian) const {
  const bool is_signed = type_.form == KeyForm::kSigned;
  // Decoding cuts a value to its Arrow type, so a bound beyond that says nothing.
  const std::string decoded = resized(little_endian, leaf_.width, is_signed);
  if (resized(decoded, little_endian.size(), is_signed) != little_endian) return std::nullopt;
  const Key key = reversed(resized(decoded, type_.size, is_signed));
  return is_signed ? sign_flipped(key) : key;
}

std::optional<std::string> StoredColumn::hashed_form(const Key& key) const {
  const uint32_t size = leaf_.stored_width;
  if (type_.form == KeyForm::kBytes) return key;
  if (size == 0 || key < first_unchanged_) return std::nullopt;
  if (type_.form == KeyForm::kFloat) {
    const double value = float_of(key);
    if (size == 2 || value == 0 || std::isnan(value)) return std::nullopt;
    return size == sizeof(float) ? to_plain(static_cast<float>(value)) : to_plain(value);
  }
  const bool is_signed = type_.form == KeyForm::kSigned;
  // Some writers extend the sign of an unsigned integer of 8 or 16 bits.
  if (!is_signed && leaf_.width < size) return std::nullopt;
  const std::string plain = resized(reversed(is_signed ? sign_flipped(key) : key), size, is_signed);
  return leaf_.conversion == Conversion::kBigEndian ? reversed(plain) : plain;
}

}  // namespace parquetry
