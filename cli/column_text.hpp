// The text of any Arrow array's values.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "api/types.hpp"
#include "parquetry/arrow_abi.h"
#include "scalar_text.hpp"

namespace parquetry::cli {

/// A view of one of parquetry's own arrays in host memory, which must outlive it.
class ColumnText {
 public:
  ColumnText(const Field& field, const ArrowArray& array);
  ColumnText(const ArrowSchema& schema, const ArrowArray& array)
      : ColumnText(import_field(schema), array) {}

  [[nodiscard]] std::string_view name() const { return name_; }
  [[nodiscard]] bool is_numeric() const;
  [[nodiscard]] const std::vector<ColumnText>& children() const { return children_; }
  /// Roughly the work of writing all its rows, in plain values.
  [[nodiscard]] std::int64_t weight() const;

  [[nodiscard]] bool is_null(std::int64_t row) const {
    return kind_ == Kind::kNull || (array_->null_count > 0 && !bit(0, row));
  }
  /// A value that isn't null, without quotes or escapes; JSON if it is nested. Lists end in an
  /// ellipsis once `out` is longer than `enough`.
  void append_text(std::string& out, std::int64_t row, std::size_t enough = SIZE_MAX) const;
  void append_json(std::string& out, std::int64_t row, std::size_t enough = SIZE_MAX) const;

 private:
  enum class Kind : std::uint8_t {
    kNull,
    kBoolean,
    kFixed,
    kString,
    kBinary,
    kDictionary,
    kList,
    kFixedList,
    kStruct,
    /// Unshredded. Its children are its metadata and its value.
    kVariant,
  };

  static Kind kind_of(const Field& field);

  [[nodiscard]] bool bit(int buffer, std::int64_t row) const {
    return (load<std::uint8_t>(array_->buffers[buffer], row / 8) >> (row % 8) & 1) != 0;
  }
  /// Where the row's bytes or items start.
  [[nodiscard]] std::int64_t start(std::int64_t row) const;
  [[nodiscard]] std::string_view bytes(std::int64_t row) const;
  [[nodiscard]] const std::uint8_t* value(std::int64_t row) const;
  [[nodiscard]] std::int64_t index(std::int64_t row) const;
  void append_list(std::string& out, std::int64_t row, std::size_t enough) const;
  void append_variant_at(std::string& out, std::int64_t row, std::size_t enough) const;
  void append_struct(std::string& out, std::int64_t row, std::size_t enough) const;

  const ArrowArray* array_;
  std::string name_;
  /// The name as a JSON object has it, with its colon.
  std::string key_;
  Kind kind_;
  bool large_ = false;
  std::int64_t list_size_ = 0;
  FixedWidthText fixed_;
  /// A dictionary's one child is its entries.
  std::vector<ColumnText> children_;
};

}  // namespace parquetry::cli
