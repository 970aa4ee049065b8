#include "format/variant.hpp"

#include <fmt/format.h>

#include "format/limits.hpp"

namespace parquetry::variant {
namespace {

std::string describe(Fault fault) {
  switch (fault) {
    case Fault::kVersion:
      return "a Variant's metadata has another version than 1";
    case Fault::kUnknownType:
      return "a Variant holds a value of an unknown type";
    case Fault::kTooDeep:
      return fmt::format("a Variant is nested more than {} deep", kMaxVariantDepth);
    case Fault::kTooLarge:
      return "a Variant would take 2 GiB or more when unshredded";
    case Fault::kMetadata:
      return "a Variant's names lie outside its metadata";
    case Fault::kFieldId:
      return "a Variant has a field ID that its metadata lacks";
    case Fault::kOffset:
      return "a Variant's offset lies outside its object or array";
    case Fault::kOverlap:
      return "a Variant's values overlap";
    case Fault::kScale:
      return "a Variant's decimal has a scale above 38";
    case Fault::kNotUtf8:
      return "a Variant's string is not UTF-8";
    case Fault::kBothValues:
      return "a shredded Variant has both a value and a typed_value";
    case Fault::kNotAnObject:
      return "a Variant has shredded fields, and a value that is no object";
    case Fault::kMissingName:
      return "a Variant's metadata lacks the name of a shredded field";
    case Fault::kNone:
    case Fault::kShortValue:
      break;
  }
  return "a Variant's value is cut short";
}

}  // namespace

void refuse(Fault fault, const ErrorLocation& location, std::optional<int64_t> row) {
  const std::string cause =
      (row ? fmt::format("at the file's row {}, ", *row) : "") + describe(fault);
  if (fault == Fault::kVersion || fault == Fault::kUnknownType)
    throw UnsupportedError(cause, location);
  if (fault == Fault::kTooDeep || fault == Fault::kTooLarge) throw LimitError(cause, location);
  throw CorruptFileError(cause, location);
}

}  // namespace parquetry::variant
