#include "io/partitions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <memory>
#include <stdexcept>
#include <unordered_map>

#include "base/filter_text.hpp"
#include "base/text.hpp"
#include "format/import_schema.hpp"
#include "parquetry/error.hpp"

namespace parquetry {
namespace {

constexpr std::string_view kNullText = "__HIVE_DEFAULT_PARTITION__";
constexpr std::string_view kDigits = "0123456789";
constexpr int32_t kMostDecimalDigits = 38;

using Wide = __int128_t;

template <class T, class... Base>
std::optional<T> parse_whole(std::string_view text, Base... base) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base...);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional(value)
                                                                  : std::nullopt;
}

std::string unescape(std::string_view text, std::string_view folder) {
  std::string result;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool escape = text[i] == '%' && i + 2 < text.size();
    const auto byte = escape ? parse_whole<uint8_t>(text.substr(i + 1, 2), 16) : std::nullopt;
    result += byte ? static_cast<char>(*byte) : text[i];
    if (byte) i += 2;
  }
  if (is_utf8(result)) return result;
  throw SourceError(fmt::format("the partition's '{}' is not UTF-8", text), {std::string(folder)});
}

struct Value {
  Literal literal;
  /// As Arrow stores it.
  std::string bytes;
};

Value with_number(Literal literal, Wide number, uint32_t width) {
  std::string bytes(width, '\0');
  for (char& byte : bytes) byte = static_cast<char>(std::exchange(number, number >> 8));
  return {std::move(literal), std::move(bytes)};
}

std::optional<Value> parse_integer(std::string_view text, TypeId id) {
  // Arrow takes hexadecimal digits for an int32's bits, so pyarrow finds that type for them.
  if (id == TypeId::kInt32 && text.size() <= 10 &&
      (text.starts_with("0x") || text.starts_with("0X"))) {
    const auto bits = parse_whole<uint32_t>(text.substr(2), 16);
    if (!bits) return std::nullopt;
    return with_number(int64_t{static_cast<int32_t>(*bits)}, *bits, sizeof(int32_t));
  }
  const uint32_t width = number_width(id);
  if (is_unsigned(id)) {
    const auto number = parse_whole<uint64_t>(text, 10);
    if (!number || Wide{*number} >> (8 * width) != 0) return std::nullopt;
    return with_number(Decimal{std::string(text)}, *number, width);
  }
  const auto number = parse_whole<int64_t>(text, 10);
  const Wide bound = Wide{1} << (8 * width - 1);
  if (!number || *number < -bound || *number >= bound) return std::nullopt;
  return with_number(*number, *number, width);
}

template <class Float>
std::optional<Value> parse_float(std::string_view text) {
  const std::optional<Float> number = parse_whole<Float>(text);
  if (!number) return std::nullopt;
  return Value{double{*number}, {reinterpret_cast<const char*>(&*number), sizeof(Float)}};
}

std::optional<Value> parse_decimal(const std::string& text, const DataType& type) {
  const bool negative = text.starts_with('-');
  std::string digits = text.substr(negative ? 1 : 0);
  const size_t point = std::min(digits.find('.'), digits.size());
  digits.erase(point, 1);
  const size_t size = point + type.scale;
  if (digits.empty() || digits.find_first_not_of(kDigits) != digits.npos ||
      digits.find_first_not_of('0', size) != digits.npos) {
    return std::nullopt;
  }
  digits.resize(size, '0');
  digits.erase(0, digits.find_first_not_of('0'));
  if (std::ssize(digits) > type.precision) return std::nullopt;
  Wide number = 0;
  for (const char digit : digits) number = number * 10 + (digit - '0');
  return with_number(Decimal{text}, negative ? -number : number, type.width());
}

/// Unset if it is no value of that type's kind.
std::optional<Wide> nanoseconds_of(const Literal& time, const DataType& type) {
  const auto of = [](const auto* value) {
    return Wide{value->count} * nanoseconds_in(value->unit);
  };
  const bool takes_date = type.id == TypeId::kDate32 || type.id == TypeId::kTimestamp;
  const auto* date = std::get_if<Date>(&time);
  const auto* timestamp = std::get_if<Timestamp>(&time);
  const auto* clock = std::get_if<TimeOfDay>(&time);
  if (date != nullptr && takes_date && type.zone.empty()) {
    return Wide{date->days} * 86'400 * nanoseconds_in(TimeUnit::kSecond);
  }
  if (timestamp != nullptr && takes_date && timestamp->utc != type.zone.empty())
    return of(timestamp);
  if (clock != nullptr && type.id == TypeId::kTime) return of(clock);
  return std::nullopt;
}

std::optional<Value> parse_date_or_time(const std::string& text, const DataType& type) {
  Literal time;
  try {
    time = parse_time(text);
  } catch (const std::invalid_argument&) {
    return std::nullopt;
  }
  const Wide unit = Wide{nanoseconds_in(type.unit)} * (type.id == TypeId::kDate32 ? 86'400 : 1);
  const std::optional<Wide> nanoseconds = nanoseconds_of(time, type);
  if (!nanoseconds || *nanoseconds % unit != 0) return std::nullopt;
  const Wide count = *nanoseconds / unit;
  if (count != static_cast<int64_t>(count)) return std::nullopt;
  return with_number(std::move(time), count, type.width());
}

std::optional<Value> parse_value(const std::string& text, const DataType& type) {
  if (type.layout() == Layout::kString) return Value{text, text};
  if (type.id == TypeId::kFixedBinary)
    return text.size() == type.width() ? std::optional(Value{text, text}) : std::nullopt;
  if (is_integer(type.id)) return parse_integer(text, type.id);
  if (type.id == TypeId::kFloat32) return parse_float<float>(text);
  if (type.id == TypeId::kFloat64) return parse_float<double>(text);
  if (type.id == TypeId::kDecimal) return parse_decimal(text, type);
  if (type.id != TypeId::kBool) return parse_date_or_time(text, type);
  const bool is_true = text == "true" || text == "True" || text == "1";
  if (!is_true && text != "false" && text != "False" && text != "0") return std::nullopt;
  return with_number(is_true, is_true ? 1 : 0, 1);
}

bool can_be_partition(const Field& field) {
  const DataType& type = field.type;
  if (field.is_dictionary() && (field.index_type != TypeId::kInt32 || type.large)) return false;
  if (type.id == TypeId::kDecimal) return type.precision <= kMostDecimalDigits && type.scale >= 0;
  if (is_number(type.id)) return type.id != TypeId::kFloat16;
  return type.layout() == Layout::kString || type.id == TypeId::kBool ||
         type.id == TypeId::kFixedBinary || type.id == TypeId::kDate32 ||
         type.id == TypeId::kTime || type.id == TypeId::kTimestamp;
}

/// A code such as 00501. Two digits, as in month=01, are a number.
bool is_zero_padded(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  return text.size() > 2 && text[0] == '0' && text.find_first_not_of(kDigits) == text.npos;
}

void infer_type(Partition& partition) {
  if (partition.texts.empty() || std::ranges::any_of(partition.texts, is_zero_padded)) return;
  for (const TypeId id : {TypeId::kInt32, TypeId::kInt64}) {
    const auto fits = [&](const std::string& text) { return parse_integer(text, id).has_value(); };
    if (!std::ranges::all_of(partition.texts, fits)) continue;
    return set_type(partition, {.type = {id}, .nullable = true, .index_type = TypeId::kInt32});
  }
}

struct Key {
  std::string name;
  /// Up to the last file that has the key.
  std::vector<std::optional<std::string>> texts;
};

/// In the order of first sight. Where a path has a key twice, the first counts.
std::vector<Key> find_keys(std::span<const std::string> folders) {
  std::vector<Key> keys;
  std::unordered_map<std::string, size_t> places;
  for (size_t file = 0; file < folders.size(); ++file) {
    for (std::string_view rest = folders[file]; !rest.empty();) {
      const std::string_view part = rest.substr(0, rest.find('/'));
      rest.remove_prefix(std::min(part.size() + 1, rest.size()));
      const size_t sign = part.find('=');
      if (sign == part.npos) continue;
      const auto [place, is_new] =
          places.try_emplace(unescape(part.substr(0, sign), folders[file]), keys.size());
      if (is_new) keys.push_back({place->first});
      auto& texts = keys[place->second].texts;
      if (texts.size() > file) continue;
      texts.resize(file + 1);
      std::string text = unescape(part.substr(sign + 1), folders[file]);
      if (text != kNullText) texts[file] = std::move(text);
    }
  }
  return keys;
}

Partition partition_of_key(Key key, size_t files) {
  key.texts.resize(files);
  return partition_of_texts(std::move(key.name), key.texts);
}

}  // namespace

Literal Partition::value_of(size_t file) const {
  if (indices[file] == kNull) return {};
  return parse_value(texts[indices[file]], field.type).value_or(Value{}).literal;
}

std::string Partition::bytes_of(size_t index) const {
  return parse_value(texts[index], field.type).value_or(Value{}).bytes;
}

std::vector<Partition> find_partitions(std::span<const std::string> folders,
                                       const Partitioning& partitioning,
                                       const ArrowSchema* wanted) {
  if (!partitioning.hive) return {};
  std::vector<Key> keys = find_keys(folders);
  std::vector<Partition> partitions;
  if (partitioning.schema == nullptr) {
    const Schema schema = wanted != nullptr && !keys.empty() ? import_schema(*wanted) : Schema();
    for (Key& key : keys) {
      const auto field = std::ranges::find(schema.fields, key.name, &Field::name);
      Partition& partition =
          partitions.emplace_back(partition_of_key(std::move(key), folders.size()));
      field != schema.fields.end() && can_be_partition(*field) ? set_type(partition, *field)
                                                               : infer_type(partition);
    }
    return partitions;
  }
  const Schema schema = import_schema(*partitioning.schema);
  for (const Field& field : schema.fields) {
    if (std::ranges::count(schema.fields, field.name, &Field::name) != 1) {
      throw std::invalid_argument(
          fmt::format("partitioning has the key '{}' twice", printable(field.name)));
    }
    const auto key = std::ranges::find(keys, field.name, &Key::name);
    partitions.push_back(
        partition_of_key(key != keys.end() ? *key : Key{field.name}, folders.size()));
    set_type(partitions.back(), field);
  }
  return partitions;
}

Partition partition_of_texts(std::string name,
                             const std::vector<std::optional<std::string>>& texts) {
  Partition partition{.field = {.name = std::move(name),
                                .type = {TypeId::kString},
                                .nullable = true,
                                .index_type = TypeId::kInt32,
                                .leaf = {.physical = PhysicalType::kByteArray}}};
  std::unordered_map<std::string_view, int32_t> known;
  for (const std::optional<std::string>& text : texts) {
    int32_t& index = partition.indices.emplace_back(Partition::kNull);
    if (!text) continue;
    const auto [entry, is_new] = known.try_emplace(*text, std::ssize(partition.texts));
    if (is_new) partition.texts.push_back(*text);
    index = entry->second;
  }
  partition.field.partition_texts = std::make_shared<std::vector<std::string>>(partition.texts);
  return partition;
}

void set_type(Partition& partition, const Field& wanted) {
  Field& field = partition.field;
  const auto refuse = [&](const std::string& cause) {
    throw std::invalid_argument(
        printable(fmt::format("the partition key '{}' {}", field.name, cause)));
  };
  if (!can_be_partition(wanted)) {
    refuse(fmt::format("can't be {}{}", wanted.is_dictionary() ? "such a dictionary of " : "",
                       type_name(wanted.type)));
  }
  // Texts such as 1 and 01 become one value.
  std::unordered_map<std::string, int32_t> known;
  std::vector<int32_t> renumbered;
  for (std::string& text : std::exchange(partition.texts, {})) {
    std::optional<Value> value = parse_value(text, wanted.type);
    if (!value)
      return refuse(fmt::format("has '{}', which is no {}", text, type_name(wanted.type)));
    const auto [entry, is_new] = known.try_emplace(std::move(value->bytes), std::ssize(known));
    if (is_new) partition.texts.push_back(std::move(text));
    renumbered.push_back(entry->second);
  }
  for (int32_t& index : partition.indices) {
    if (index == Partition::kNull && !wanted.nullable) refuse("is required, and a file has none");
    if (index != Partition::kNull) index = renumbered[index];
  }
  if (wanted.layout() != Layout::kString) field.leaf = {.stored_width = wanted.type.width()};
  field.set_type(wanted.type);
  field.nullable = wanted.nullable;
  field.index_type = wanted.index_type;
}

}  // namespace parquetry
