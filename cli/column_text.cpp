#include "column_text.hpp"

#include <cctype>

#include "text.hpp"

namespace parquetry::cli {
namespace {

bool is_uuid(const ArrowSchema& schema) {
  const char* next = schema.metadata;
  if (next == nullptr) return false;
  const auto take_count = [&] { return load<int32_t>((next += 4) - 4); };
  const auto take_text = [&] {
    const int32_t size = take_count();
    return std::string_view((next += size) - size, size);
  };
  for (int32_t pairs = take_count(); pairs > 0; --pairs) {
    const std::string_view key = take_text();
    if (take_text() == "arrow.uuid" && key == "ARROW:extension:name") return true;
  }
  return false;
}

}  // namespace

ColumnText::Kind ColumnText::kind_of(const ArrowSchema& schema) {
  const std::string_view format = schema.format;
  if (schema.dictionary != nullptr) return Kind::kDictionary;
  if (format == "n") return Kind::kNull;
  if (format == "b") return Kind::kBoolean;
  if (format == "u" || format == "U") return Kind::kString;
  if (format == "z" || format == "Z") return Kind::kBinary;
  if (format == "+l" || format == "+L" || format == "+m") return Kind::kList;
  if (format.starts_with("+w:")) return Kind::kFixedList;
  return format == "+s" ? Kind::kStruct : Kind::kFixed;
}

ColumnText::ColumnText(const ArrowSchema& schema, const ArrowArray& array)
    : array_(&array), name_(schema.name), kind_(kind_of(schema)) {
  const std::string format = schema.format;
  large_ = format == "U" || format == "Z" || format == "+L";
  if (kind_ == Kind::kFixedList) list_size_ = std::stoll(format.substr(3));
  if (kind_ == Kind::kFixed || kind_ == Kind::kDictionary) {
    fixed_ = fixed_width_text(format, is_uuid(schema));
  }
  if (kind_ == Kind::kDictionary) children_.emplace_back(*schema.dictionary, *array.dictionary);
  for (int64_t i = 0; i < schema.n_children; ++i) {
    children_.emplace_back(*schema.children[i], *array.children[i]);
  }
}

bool ColumnText::bit(int buffer, int64_t row) const {
  return (load<uint8_t>(array_->buffers[buffer], row / 8) >> (row % 8) & 1) != 0;
}

int64_t ColumnText::start(int64_t row) const {
  if (kind_ == Kind::kFixedList) return row * list_size_;
  return large_ ? load<int64_t>(array_->buffers[1], row) : load<int32_t>(array_->buffers[1], row);
}

std::string_view ColumnText::bytes(int64_t row) const {
  const auto* all = static_cast<const char*>(array_->buffers[2]);
  return {all + start(row), all + start(row + 1)};
}

const uint8_t* ColumnText::value(int64_t row) const {
  return static_cast<const uint8_t*>(array_->buffers[1]) + row * fixed_.width;
}

int64_t ColumnText::index(int64_t row) const {
  int64_t index = 0;  // little-endian and never negative, at any width
  std::memcpy(&index, value(row), fixed_.width);
  return index;
}

bool ColumnText::is_null(int64_t row) const {
  return kind_ == Kind::kNull || (array_->null_count > 0 && !bit(0, row));
}

std::string ColumnText::text(int64_t row) const {
  switch (kind_) {
    case Kind::kBoolean:
      return bit(1, row) ? "true" : "false";
    case Kind::kFixed:
      return fixed_.text(value(row));
    case Kind::kString:
      return std::string(bytes(row));
    case Kind::kBinary:
      return binary_text(bytes(row));
    case Kind::kDictionary:
      return children_[0].text(index(row));
    default:
      std::string json;
      append_json(json, row);
      return json;
  }
}

void ColumnText::append_json(std::string& out, int64_t row) const {
  if (is_null(row)) {
    out += "null";
  } else if (kind_ == Kind::kList || kind_ == Kind::kFixedList) {
    append_list(out, row);
  } else if (kind_ == Kind::kStruct) {
    append_struct(out, row);
  } else {
    const std::string scalar = text(row);
    // JSON has no number for NaN or an infinity.
    if (kind_ == Kind::kBoolean || (is_numeric() && std::isdigit(scalar.back()) != 0)) {
      out += scalar;
    } else {
      append_json_string(out, scalar);
    }
  }
}

void ColumnText::append_list(std::string& out, int64_t row) const {
  out += '[';
  for (int64_t item = start(row); item < start(row + 1); ++item) {
    if (item > start(row)) out += ',';
    children_[0].append_json(out, item);
  }
  out += ']';
}

void ColumnText::append_struct(std::string& out, int64_t row) const {
  out += '{';
  for (const ColumnText& field : children_) {
    if (&field != children_.data()) out += ',';
    append_json_string(out, field.name_);
    out += ':';
    field.append_json(out, row);
  }
  out += '}';
}

}  // namespace parquetry::cli
