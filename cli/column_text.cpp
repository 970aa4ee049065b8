#include "column_text.hpp"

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
  append_json_string(key_, name_);
  key_ += ':';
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

bool ColumnText::is_numeric() const {
  return kind_ == Kind::kDictionary ? children_[0].is_numeric() : fixed_.numeric;
}

int64_t ColumnText::weight() const {
  constexpr int64_t kBytesPerValue = 32;
  const int64_t rows = array_->length;
  if (rows == 0) return 0;
  if (kind_ == Kind::kString || kind_ == Kind::kBinary) return rows + start(rows) / kBytesPerValue;
  if (kind_ == Kind::kDictionary) {
    return rows * (1 + children_[0].weight() / (children_[0].array_->length + 1));
  }
  int64_t weight = rows * (1 + static_cast<int64_t>(fixed_.width) / kBytesPerValue);
  for (const ColumnText& child : children_) weight += child.weight();
  return weight;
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

void ColumnText::append_text(std::string& out, int64_t row, size_t enough) const {
  switch (kind_) {
    case Kind::kNull:
      return;
    case Kind::kBoolean:
      out += bit(1, row) ? "true" : "false";
      return;
    case Kind::kFixed:
      return fixed_.append(out, value(row));
    case Kind::kString:
      out += bytes(row);
      return;
    case Kind::kBinary:
      return append_binary(out, bytes(row));
    case Kind::kDictionary:
      return children_[0].append_text(out, index(row));
    case Kind::kList:
    case Kind::kFixedList:
      return append_list(out, row, enough);
    case Kind::kStruct:
      return append_struct(out, row, enough);
  }
}

void ColumnText::append_json(std::string& out, int64_t row, size_t enough) const {
  if (is_null(row)) {
    out += "null";
  } else if (kind_ == Kind::kString) {
    append_json_string(out, bytes(row));
  } else if (kind_ == Kind::kDictionary) {
    children_[0].append_json(out, index(row));
  } else if (fixed_.numeric) {
    const size_t start = out.size();
    append_text(out, row);
    // JSON has no number for NaN or an infinity.
    if (out.back() > '9') out.insert(start, 1, '"') += '"';
  } else if (kind_ == Kind::kFixed || kind_ == Kind::kBinary) {
    append_text(out += '"', row);
    out += '"';
  } else {
    append_text(out, row, enough);
  }
}

void ColumnText::append_list(std::string& out, int64_t row, size_t enough) const {
  const int64_t begin = start(row);
  const int64_t end = start(row + 1);
  out += '[';
  for (int64_t item = begin; item < end; ++item) {
    if (item > begin) out += ',';
    if (out.size() > enough) {
      out += kEllipsis;
      break;
    }
    children_[0].append_json(out, item, enough);
  }
  out += ']';
}

void ColumnText::append_struct(std::string& out, int64_t row, size_t enough) const {
  out += '{';
  for (const ColumnText& field : children_) {
    if (&field != children_.data()) out += ',';
    field.append_json(out += field.key_, row, enough);
  }
  out += '}';
}

}  // namespace parquetry::cli
