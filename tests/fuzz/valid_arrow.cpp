#include "valid_arrow.hpp"

#include <cstring>
#include <string>

#include "fuzz.hpp"
#include "parquetry/arrow_handle.hpp"

namespace parquetry::fuzz {
namespace {

bool is_utf8(std::string_view text) {
  for (size_t at = 0; at < text.size();) {
    const auto lead = static_cast<uint8_t>(text[at++]);
    if (lead < 0x80) continue;
    const int more = lead >= 0xF0 ? 3 : lead >= 0xE0 ? 2 : 1;
    if (lead < 0xC0 || lead >= 0xF8 || at + more > text.size()) return false;
    uint32_t code = lead & 0x3F >> more;
    for (int i = 0; i < more; ++i, ++at) {
      if ((text[at] & 0xC0) != 0x80) return false;
      code = code << 6 | (text[at] & 0x3F);
    }
    const uint32_t least = more == 1 ? 0x80 : more == 2 ? 0x800 : 0x10000;
    if (code < least || code > 0x10FFFF || (code >= 0xD800 && code < 0xE000)) return false;
  }
  return true;
}

/// Often enough to hit any gap that the sanitizer keeps between allocations.
void touch(const volatile char* bytes, int64_t size) {
  for (int64_t at = size - 1; at >= 0; at -= 16) static_cast<void>(bytes[at]);
}

enum class Shape : uint8_t { kNull, kBits, kFixed, kString, kList, kFixedList, kStruct };

struct Type {
  Shape shape;
  /// The bytes of a value or of an offset, or the items of a fixed-size list.
  int64_t width = 0;
};

int64_t decimal_width(const char* format) {
  int precision = 0;
  int scale = 0;
  int bits = 128;
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion)
  require(std::sscanf(format, "d:%d,%d,%d", &precision, &scale, &bits) >= 2, "a decimal's format");
  const int most = bits == 32 ? 9 : bits == 64 ? 18 : bits == 128 ? 38 : bits == 256 ? 76 : 0;
  require(precision >= 1 && precision <= most, "a decimal's precision fits its width");
  return bits / 8;
}

Type type_of(const std::string& format) {
  using enum Shape;
  const auto among = [&](std::initializer_list<std::string_view> formats) {
    return std::ranges::count(formats, format) != 0;
  };
  if (format == "n") return {kNull};
  if (format == "b") return {kBits};
  if (format == "+s") return {kStruct};
  if (among({"c", "C"})) return {kFixed, 1};
  if (among({"s", "S", "e"})) return {kFixed, 2};
  if (among({"i", "I", "f", "tdD", "tts", "ttm"})) return {kFixed, 4};
  if (among({"l", "L", "g", "tdm", "ttu", "ttn", "tDs", "tDm", "tDu", "tDn"})) return {kFixed, 8};
  if (among({"u", "z", "U", "Z"})) return {kString, among({"u", "z"}) ? 4 : 8};
  if (among({"+l", "+m", "+L"})) return {kList, format == "+L" ? 8 : 4};
  if (format.starts_with("d:")) return {kFixed, decimal_width(format.c_str())};
  if (format.starts_with("w:")) return {kFixed, std::stoi(format.substr(2))};
  if (format.starts_with("+w:")) return {kFixedList, std::stoi(format.substr(3))};
  require(format.size() >= 4 && format.starts_with("ts") && format[3] == ':' &&
              std::strchr("smun", format[2]) != nullptr,
          "a known format, not " + format);
  return {kFixed, 8};
}

/// An array with its type.
class Node {
 public:
  Node(const ArrowSchema& schema, const ArrowArray& array)
      : schema_(schema), array_(array), type_(type_of(schema.format)) {
    require(array.length >= 0 && array.offset == 0, "a length, and no offset");
    require(array.n_children == schema.n_children, "a child for each of the type's");
    require((array.dictionary == nullptr) == (schema.dictionary == nullptr), "a dictionary");
    constexpr int64_t kBuffers[] = {0, 2, 2, 3, 2, 1, 1};
    require(array.n_buffers == kBuffers[static_cast<int>(type_.shape)], "the layout's buffers");
    for (int64_t i = 0; i < array.n_children; ++i) {
      children_.emplace_back(*schema.children[i], *array.children[i]);
    }
    if (is_dictionary()) children_.emplace_back(*schema.dictionary, *array.dictionary);
  }

  /// `hidden` marks the slots under a parent's null. It is empty if there are none.
  void check(std::vector<bool> hidden) const {
    if (type_.shape == Shape::kNull) return require(array_.null_count == array_.length, "nulls");
    check_validity(hidden);
    if (type_.shape == Shape::kBits || type_.shape == Shape::kFixed) return check_values(hidden);
    if (type_.shape == Shape::kString) return check_strings(hidden);
    if (type_.shape == Shape::kList) return check_list(hidden);
    const int64_t items = type_.shape == Shape::kStruct ? 1 : type_.width;
    for (const Node& child : children_) {
      require(child.array_.length == array_.length * items, "a child's length");
      std::vector<bool> under;
      for (const bool null : hidden) under.insert(under.end(), items, null);
      child.check(std::move(under));
    }
  }

  [[nodiscard]] uint64_t hash(int64_t slot) const {
    if (!is_valid(slot)) return 1;
    if (is_dictionary()) return children_[0].hash(index(slot));
    if (type_.shape == Shape::kBits) return 2 + bit(1, slot);
    if (children_.empty()) return std::hash<std::string_view>()(value(slot));
    const auto [first, end] = items(slot);
    uint64_t sum = 4;
    for (const Node& child : children_) {
      for (int64_t item = first; item < end; ++item) {
        sum = sum * 0x9E3779B97F4A7C15 + child.hash(item);
      }
    }
    return sum;
  }

 private:
  [[nodiscard]] bool is_dictionary() const { return array_.dictionary != nullptr; }
  [[nodiscard]] const char* buffer(int which) const {
    return static_cast<const char*>(array_.buffers[which]);
  }
  [[nodiscard]] bool bit(int which, int64_t slot) const {
    return (buffer(which)[slot / 8] >> slot % 8 & 1) != 0;
  }
  [[nodiscard]] bool is_valid(int64_t slot) const {
    return type_.shape != Shape::kNull && (buffer(0) == nullptr || bit(0, slot));
  }
  [[nodiscard]] int64_t offset(int64_t slot) const {
    return type_.width == 4 ? static_cast<const int32_t*>(array_.buffers[1])[slot]
                            : static_cast<const int64_t*>(array_.buffers[1])[slot];
  }

  [[nodiscard]] std::pair<int64_t, int64_t> items(int64_t slot) const {
    if (type_.shape == Shape::kStruct) return {slot, slot + 1};
    if (type_.shape == Shape::kList || type_.shape == Shape::kString) {
      return {offset(slot), offset(slot + 1)};
    }
    return {slot * type_.width, (slot + 1) * type_.width};
  }

  [[nodiscard]] std::string_view value(int64_t slot) const {
    const auto [first, end] = items(slot);
    return {buffer(type_.shape == Shape::kString ? 2 : 1) + first,
            static_cast<size_t>(end - first)};
  }

  [[nodiscard]] int64_t index(int64_t slot) const {
    int64_t number = 0;
    const std::string_view bytes = value(slot);
    std::memcpy(&number, bytes.data(), bytes.size());
    const bool negative = std::islower(schema_.format[0]) != 0 && (bytes.back() & 0x80) != 0;
    return negative ? -1 : number;
  }

  void check_validity(std::vector<bool>& hidden) const {
    if (buffer(0) == nullptr) return require(array_.null_count == 0, "nulls have a bitmap");
    hidden.resize(array_.length);
    int64_t nulls = 0;
    for (int64_t slot = 0; slot < array_.length; ++slot) {
      if (is_valid(slot)) continue;
      require(hidden[slot] || (schema_.flags & ARROW_FLAG_NULLABLE) != 0, "a required value");
      hidden[slot] = true;
      ++nulls;
    }
    require(nulls == array_.null_count, "the null count");
  }

  void check_values(const std::vector<bool>& hidden) const {
    const bool bits = type_.shape == Shape::kBits;
    touch(buffer(1), bits ? (array_.length + 7) / 8 : array_.length * type_.width);
    for (int64_t slot = 0; slot < std::ssize(hidden); ++slot) {
      if (!hidden[slot]) continue;
      require(bits ? !bit(1, slot) : value(slot).find_first_not_of('\0') == std::string::npos,
              "zeros in a null slot");
    }
    if (!is_dictionary()) return;
    children_[0].check({});
    for (int64_t slot = 0; slot < array_.length; ++slot) {
      require(!is_valid(slot) || (index(slot) >= 0 && index(slot) < array_.dictionary->length),
              "an index within its dictionary");
    }
  }

  void check_offsets(const std::vector<bool>& hidden) const {
    require(offset(0) == 0, "offsets start at 0");
    for (int64_t slot = 0; slot < array_.length; ++slot) {
      const auto [first, end] = items(slot);
      require(first <= end, "offsets ascend");
      require(first == end || hidden.empty() || !hidden[slot], "a null slot is empty");
    }
  }

  void check_strings(const std::vector<bool>& hidden) const {
    check_offsets(hidden);
    touch(buffer(2), offset(array_.length));
    if (std::tolower(schema_.format[0]) != 'u') return;
    for (int64_t slot = 0; slot < array_.length; ++slot) {
      require(is_utf8(value(slot)), "a string is UTF-8");
    }
  }

  void check_list(const std::vector<bool>& hidden) const {
    check_offsets(hidden);
    const Node& items = children_[0];
    require(offset(array_.length) == items.array_.length, "offsets end with the items");
    items.check({});
    if (schema_.format[1] == 'm') require(items.children_[0].array_.null_count == 0, "map keys");
  }

  const ArrowSchema& schema_;
  const ArrowArray& array_;
  Type type_;
  /// A dictionary has its entries here.
  std::vector<Node> children_;
};

struct Exported {
  explicit Exported(const Table& table) { table.export_table(schema.get(), array.get()); }

  ArrowHandle<ArrowSchema> schema;
  ArrowHandle<ArrowDeviceArray> array;
};

}  // namespace

void require_valid(const ArrowSchema& schema) {
  require(is_utf8(schema.format) && is_utf8(schema.name), "a field's name and format are UTF-8");
  const Type type = type_of(schema.format);
  require(type.width >= 0, "a width is not negative");
  const bool list = type.shape == Shape::kList || type.shape == Shape::kFixedList;
  require(type.shape == Shape::kStruct || schema.n_children == (list ? 1 : 0), "a type's children");
  for (int64_t i = 0; i < schema.n_children; ++i) require_valid(*schema.children[i]);
  if (schema.dictionary != nullptr) {
    require(std::strchr("cCsSiIlL", schema.format[0]) != nullptr, "indices are integers");
    require_valid(*schema.dictionary);
  }
  if (std::string_view(schema.format) != "+m") return;
  const ArrowSchema& pair = *schema.children[0];
  require(pair.n_children == 2 && std::string_view(pair.format) == "+s", "a map holds pairs");
  require(((pair.flags | pair.children[0]->flags) & ARROW_FLAG_NULLABLE) == 0, "required keys");
}

void require_valid(const Table& table) {
  const Exported exported(table);
  require_valid(*exported.schema);
  require(exported.array->array.length == table.num_rows(), "the table's rows");
  Node(*exported.schema, exported.array->array).check({});
}

void hash_rows(const Table& table, std::vector<uint64_t>& hashes) {
  const Exported exported(table);
  const Node rows(*exported.schema, exported.array->array);
  for (int64_t row = 0; row < table.num_rows(); ++row) hashes.push_back(rows.hash(row));
}

}  // namespace parquetry::fuzz
