#include "column_text.hpp"

#include "base/errors.hpp"
#include "text.hpp"
#include "variant_text.hpp"

namespace parquetry::cli {

ColumnText::Kind ColumnText::kind_of(const Field& field) {
  if (field.is_dictionary()) return Kind::kDictionary;
  switch (field.layout()) {
    case Layout::kNull:
      return Kind::kNull;
    case Layout::kBits:
      return Kind::kBoolean;
    case Layout::kFixed:
      return Kind::kFixed;
    case Layout::kString:
      return is_text(field) ? Kind::kString : Kind::kBinary;
    case Layout::kList:
      return Kind::kList;
    case Layout::kFixedList:
      return Kind::kFixedList;
    case Layout::kStruct:
      break;
  }
  const VariantParts parts(field);
  const bool is_plain = parts.are_whole() && parts.typed == nullptr && field.children.size() == 2;
  return is_variant(field) && is_plain ? Kind::kVariant : Kind::kStruct;
}

ColumnText::ColumnText(const Field& field, const ArrowArray& array)
    : array_(&array),
      name_(field.name),
      kind_(kind_of(field)),
      large_(field.type.large),
      list_size_(field.type.list_size) {
  append_json_string(key_, name_);
  key_ += ':';
  if (kind_ == Kind::kFixed) {
    fixed_ = fixed_width_text(field.type, field.value_of(kExtensionName) == "arrow.uuid");
  } else if (kind_ == Kind::kDictionary) {
    fixed_ = fixed_width_text({field.index_type}, false);
    children_.emplace_back(Field{.type = field.type}, *array.dictionary);
  }
  for (size_t i = 0; i < field.children.size(); ++i) {
    children_.emplace_back(field.children[i], *array.children[i]);
  }
  if (kind_ == Kind::kVariant && children_[0].name_ == "value")
    std::swap(children_[0], children_[1]);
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
  if (kind_ == Kind::kDictionary) return children_[0].bytes(index(row));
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
    case Kind::kVariant:
      return append_variant_at(out, row, enough);
  }
}

void ColumnText::append_json(std::string& out, int64_t row, size_t enough) const {
  if (is_null(row)) {
    out += "null";
  } else if (kind_ == Kind::kString) {
    append_json_string(out, bytes(row));
  } else if (kind_ == Kind::kDictionary) {
    children_[0].append_json(out, index(row));
  } else if (kind_ == Kind::kFixed) {
    fixed_.append_json(out, value(row));
  } else if (kind_ == Kind::kBinary) {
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

void ColumnText::append_variant_at(std::string& out, int64_t row, size_t enough) const {
  if (children_[1].is_null(row)) {
    out += "null";
    return;
  }
  locating([&] { return ErrorLocation{.column = name_}; },
           [&] { append_variant(out, children_[0].bytes(row), children_[1].bytes(row), enough); });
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
