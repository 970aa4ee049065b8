#include "plan/variant_columns.hpp"

#include <algorithm>
#include <map>
#include <vector>

#include "format/shredding.hpp"
#include "parquetry/error.hpp"

namespace parquetry {
namespace {

/// A Variant, as one form has it.
struct Sight {
  Field* field;
  const std::string* file;
};

/// By member.
using Sights = std::map<uint32_t, std::vector<Sight>>;

void find_variants(std::span<Field> fields, const std::string& file, Sights& sights) {
  for (Field& field : fields) {
    if (is_variant(field)) {
      sights[field.member].push_back({&field, &file});
    } else {
      find_variants(field.children, file, sights);
    }
  }
}

void find_wanted(std::span<const Field> fields, std::map<uint32_t, const Field*>& found) {
  for (const Field& field : fields) {
    if (VariantParts(field).are_whole()) found.emplace(field.member, &field);
    find_wanted(field.children, found);
  }
}

/// Children ascend by member, so their order in a file makes no difference.
bool same_shredding(const Field& a, const Field& b) {
  DataType type = a.type;
  type.large = b.type.large;
  return type == b.type && a.member == b.member &&
         std::ranges::equal(a.children, b.children, same_shredding);
}

/// The member that the others' `value` has, or any free one.
uint32_t value_member(std::span<const Sight> sights, const Field* wanted) {
  if (wanted != nullptr) return VariantParts(*wanted).value->member;
  for (const Sight& sight : sights) {
    if (const Field* value = VariantParts(*sight.field).value) return value->member;
  }
  return VariantParts(*sights[0].field).typed->member;
}

void make_unshredded(Field& column, uint32_t member) {
  HostVector<Field> children{*VariantParts(column).metadata,
                             {.name = "value", .type = {TypeId::kBinary}, .member = member}};
  std::ranges::sort(children, {}, &Field::member);
  column.children = std::move(children);
}

}  // namespace

std::vector<Schema> plan_unshredding(std::span<Schema> forms, std::span<const std::string> files,
                                     const Schema* wanted, bool always) {
  Sights all;
  for (size_t form = 0; form < forms.size(); ++form) {
    find_variants(forms[form].fields, files[form], all);
  }
  std::map<uint32_t, const Field*> given;
  if (wanted != nullptr && !all.empty()) find_wanted(wanted->fields, given);

  std::vector<Schema> before;
  for (const auto& [member, sights] : all) {
    // A schema that takes only some of the fields takes them as they are.
    if (wanted != nullptr && !given.contains(member)) continue;
    const Field& model = wanted != nullptr ? *given.at(member) : *sights[0].field;
    const auto other = std::ranges::find_if_not(
        sights, [&](const Sight& sight) { return same_shredding(*sight.field, model); });
    if (other == sights.end() && (wanted != nullptr || !always)) continue;
    const VariantParts parts(model);
    if (wanted != nullptr && (parts.typed != nullptr || parts.value->is_dictionary())) {
      if (parts.typed == nullptr && VariantParts(*other->field).typed == nullptr) continue;
      throw UnsupportedError(
          "the file doesn't shred it as the schema does; a struct of binary metadata and value "
          "takes any Variant",
          {.file = *other->file, .column = model.name});
    }
    const uint32_t value = value_member(sights, wanted != nullptr ? &model : nullptr);
    for (const Sight& sight : sights) {
      if (VariantParts(*sight.field).typed == nullptr) continue;
      if (before.empty()) before.assign(forms.begin(), forms.end());
      make_unshredded(*sight.field, value);
    }
  }
  return before;
}

void restore_shredding(std::span<const Field> before, std::span<Field> after) {
  for (size_t i = 0; i < after.size(); ++i) {
    const VariantParts own(after[i]);
    if (!is_variant(before[i]) || own.typed != nullptr ||
        VariantParts(before[i]).typed == nullptr) {
      restore_shredding(before[i].children, after[i].children);
      continue;
    }
    Field shredded = before[i];
    shredded.nullable = after[i].nullable;
    *std::ranges::find(shredded.children, own.metadata->name, &Field::name) = *own.metadata;
    after[i] = std::move(shredded);
  }
}

}  // namespace parquetry
