#include "variant_text.hpp"

#include <array>

#include "api/types.hpp"
#include "base/decimal_text.hpp"
#include "base/text.hpp"
#include "scalar_text.hpp"
#include "text.hpp"

namespace parquetry::cli {
namespace {

using variant::Bytes;
using variant::Container;
using variant::Fault;
using variant::Type;
using variant::Value;

Bytes bytes_of(std::string_view text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), static_cast<uint32_t>(text.size())};
}

std::string_view text_of(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data), bytes.size};
}

/// For a type of fixed width that is no decimal. It is printed as a column of that type is.
const FixedWidthText& fixed_text(Type type) {
  static const auto texts = [] {
    std::array<FixedWidthText, static_cast<size_t>(Type::kUnknown)> all;
    for (const auto& [own, arrow] : plain_variant_types()) {
      all[static_cast<size_t>(own)] = fixed_width_text(arrow, own == Type::kUuid);
    }
    return all;
  }();
  return texts[static_cast<size_t>(type)];
}

class VariantPrinter {
 public:
  VariantPrinter(std::string& out, Bytes metadata, size_t size, size_t enough)
      : out_(out),
        names_(variant::Metadata::parse(metadata, fault_)),
        left_(size),
        enough_(enough) {}

  void append(Bytes bytes, uint32_t depth) {
    const Value value = Value::parse(bytes, fault_);
    check();
    if (value.type == Type::kObject || value.type == Type::kArray) {
      return append_container(value, depth);
    }
    consume(value.data.data + value.data.size - bytes.data);
    if (value.type == Type::kUnknown) variant::refuse(Fault::kUnknownType);
    if (value.type <= Type::kFalse) {
      out_ += value.type == Type::kNull ? "null" : value.type == Type::kTrue ? "true" : "false";
    } else if (value.type == Type::kString) {
      append_string(value.data);
    } else if (value.type == Type::kBinary) {
      append_binary(out_ += '"', text_of(value.data));
      out_ += '"';
    } else if (variant::is_decimal(value.type)) {
      append_decimal(out_, value.data.data, value.data.size, value.scale);
    } else {
      fixed_text(value.type).append_json(out_, value.data.data);
    }
  }

 private:
  void check() const {
    if (fault_ != Fault::kNone) variant::refuse(fault_);
  }

  /// Items that share their bytes could make a few hundred of them print without end.
  void consume(size_t bytes) {
    if (bytes > left_) variant::refuse(Fault::kOverlap);
    left_ -= bytes;
  }

  void append_string(Bytes text) {
    check();
    if (!is_utf8(text_of(text))) variant::refuse(Fault::kNotUtf8);
    append_json_string(out_, text_of(text));
  }

  void append_container(const Value& value, uint32_t depth) {
    if (depth == kMaxVariantDepth) variant::refuse(Fault::kTooDeep);
    const Container all = Container::parse(value, fault_);
    check();
    consume(all.items.data - value.data.data);
    const bool is_object = value.type == Type::kObject;
    out_ += is_object ? '{' : '[';
    for (uint32_t index = 0; index < all.count; ++index) {
      if (index != 0) out_ += ',';
      if (out_.size() > enough_) {
        out_ += kEllipsis;
        break;
      }
      if (is_object) {
        append_string(names_.name(all.id(index), fault_));
        out_ += ':';
      }
      append(all.item(index, fault_), depth + 1);
    }
    out_ += is_object ? '}' : ']';
  }

  std::string& out_;
  Fault fault_ = Fault::kNone;
  variant::Metadata names_;
  size_t left_;
  size_t enough_;
};

}  // namespace

void append_variant(std::string& out, std::string_view metadata, std::string_view value,
                    size_t enough) {
  VariantPrinter(out, bytes_of(metadata), value.size(), enough).append(bytes_of(value), 0);
}

}  // namespace parquetry::cli
