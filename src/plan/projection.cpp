#include "plan/projection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "base/errors.hpp"
#include "base/host_threads.hpp"
#include "base/text.hpp"
#include "filter/field_finder.hpp"
#include "format/arrow_schema.hpp"
#include "format/import_schema.hpp"
#include "format/leaf_type.hpp"
#include "plan/columns.hpp"
#include "plan/common_fields.hpp"
#include "plan/members.hpp"
#include "plan/variant_columns.hpp"
#include "plan/wanted_schema.hpp"

namespace parquetry {
namespace {

using Names = std::vector<std::string>;

template <class Options>
auto type_options(Options& options) {
  return std::tie(options.int96_unit, options.read_dictionary, options.read_binary,
                  options.match_by_id, options.schema, options.rebase_calendar);
}

Partition file_names(const Listing& listing, const std::string& column) {
  std::vector<std::optional<std::string>> names;
  names.reserve(listing.files.size());
  for (size_t file = 0; file < listing.files.size(); ++file) {
    names.emplace_back(as_utf8(file_name(listing, file)));
  }
  Partition partition = partition_of_texts(column, names);
  partition.field.nullable = false;
  return partition;
}

Names unknown_to(std::span<const FileForm> forms, Names names) {
  for (const FileForm& form : forms) names = unknown_names(form.footer->schema, names);
  return names;
}

Names without(Names names, Names others) {
  std::ranges::sort(others);
  std::erase_if(names, [&](const auto& name) { return std::ranges::binary_search(others, name); });
  return names;
}

/// Adds, for each of the names, the first spare that has it, as if that had no other column.
void add_spares(std::span<const FileForm> spares, Names names, std::deque<Footer>& footers,
                std::vector<FileForm>& forms) {
  for (const FileForm& spare : spares) {
    Names left = unknown_names(spare.footer->schema, names);
    if (left.size() == names.size()) continue;
    Footer& part = footers.emplace_back(Footer{.schema = spare.footer->schema,
                                               .key_values = spare.footer->key_values,
                                               .created_by = spare.footer->created_by});
    const std::vector<uint32_t> ranks = rank_nodes(part.schema, without(names, left));
    for (size_t node = 0; node < ranks.size(); ++node) {
      if (ranks[node] == kUnwanted) part.schema.nodes[node].columns = 0;
    }
    forms.push_back({.input = spare.input, .footer = &part});
    names = std::move(left);
  }
}

void use_microseconds(const SchemaTree& tree, const Names& paths, std::span<Field> fields) {
  for (Field& field : fields) {
    use_microseconds(tree, paths, field.children);
    if (field.leaf.physical == PhysicalType::kInt96 && field.type.id == TypeId::kTimestamp &&
        std::ranges::count(paths, tree.path(tree.columns[field.column])) != 0) {
      decode_int96_exactly(field, TimeUnit::kMicrosecond);
    }
  }
}

/// A partition gets its type when the files are listed, as filters then compare its values.
void check_partition(const Field& wanted, const Partition& key) {
  const bool has_null = std::ranges::count(key.indices, Partition::kNull) != 0;
  if (wanted.type == key.field.type && wanted.index_type == key.field.index_type &&
      (wanted.nullable || !has_null)) {
    return;
  }
  throw std::invalid_argument(
      fmt::format("the partition key '{}' can't have the schema's type: it is {}{}{}",
                  printable(wanted.name), key.field.is_dictionary() ? "a dictionary of " : "",
                  type_name(key.field.type), has_null ? ", with nulls" : ""));
}

[[noreturn]] void refuse_twin(const std::string& name) {
  throw std::invalid_argument(fmt::format("there is a column '{}' already", printable(name)));
}

void add_leaves(std::span<const Field> fields, std::vector<const Field*>& leaves) {
  for (const Field& field : fields) {
    if (field.children.empty()) leaves.push_back(&field);
    add_leaves(field.children, leaves);
  }
}

}  // namespace

Projection::Projection(std::shared_ptr<const Listing> listing, std::span<const FileForm> forms,
                       std::span<const FileForm> spares, const ReadOptions& options,
                       const WantedColumns& wanted)
    : listing_(std::move(listing)),
      forms_(forms.begin(), forms.end()),
      wanted_(wanted),
      has_spares_(!spares.empty()) {
  type_options(options_) = type_options(options);
  const SchemaTree& tree = forms[0].footer->schema;
  const bool unshreds = wanted.unshred_variants &&
                        std::ranges::count(tree.nodes, "typed_value", &SchemaNode::name) != 0;
  const bool changes_types = unshreds || !options.read_dictionary.empty() ||
                             !options.read_binary.empty() || given_schema() != nullptr ||
                             !wanted.in_microseconds.empty();
  const bool adds_columns = !listing_->partitions.empty() || wanted.file_column ||
                            wanted.position_column || !wanted.variant_fields.empty();
  if (forms.size() > 1 || has_spares_ || options.match_by_id || changes_types || adds_columns) {
    match(spares);
    return;
  }
  if (wanted.names) ranks_ = rank_nodes(tree, *wanted.names);
  columns_.push_back(wanted_columns(tree, ranks_));
}

const ArrowSchema* Projection::given_schema() const {
  const ListedTable* table = listing_->table.get();
  if (table == nullptr || table->schema == nullptr) return options_.schema.get();
  if (options_.schema != nullptr)
    throw std::invalid_argument("a table has its own schema, so it takes no other");
  return table->schema.get();
}

void Projection::match(std::span<const FileForm> spares) {
  std::vector<FileForm> forms = forms_;
  std::deque<Footer> spare_footers;
  Names dictionaries = options_.read_dictionary;
  Names binaries = options_.read_binary;
  std::optional<Names> columns = wanted_.names;
  if (columns) erase_field_names(*columns, wanted_.variant_fields);
  if (has_spares_ && given_schema() == nullptr) {
    Names keys;
    for (const Partition& key : listing_->partitions) keys.push_back(key.field.name);
    add_spares(spares, unknown_to(forms, without(columns.value_or(Names()), keys)), spare_footers,
               forms);
    // A column that only files outside the result have is no mistake, and needs no type.
    for (Names* names : {&dictionaries, &binaries}) {
      const Names absent = unknown_to(forms, *names);
      *names = without(*names, without(absent, unknown_to(spares, absent)));
    }
  }

  Members members(options_.match_by_id);
  std::optional<WantedSchema> given;
  if (const ArrowSchema* schema = given_schema()) {
    given.emplace(import_schema(*schema));
    members.add_wanted(given->tree(), given->stored_names());
  }
  std::vector<const Partition*> constants;
  for (const Partition& key : listing_->partitions) constants.push_back(&key);
  if (listing_->table != nullptr) {
    for (const Partition* key : constants) members.ignore_stored(key->field.name);
    for (const Partition& column : listing_->table->defaults) constants.push_back(&column);
  }
  const uint32_t first_form = given ? 1 : 0;
  Names files;
  for (const FileForm& form : forms) {
    files.push_back(form.input->name());
    in_file(files.back(), [&] { members.add_form(form.footer->schema); });
  }
  std::vector<uint32_t> keys;
  keys.reserve(constants.size());
  for (const Partition* key : constants) keys.push_back(members.add_partition(key->field.name));
  members.choose(columns, dictionaries, binaries);

  stored_.resize(forms.size());
  columns_.resize(forms.size());
  in_blocks(forms.size(), 4, [&](size_t begin, size_t end) {
    for (auto form = static_cast<uint32_t>(begin); form < end; ++form) {
      stored_[form] = own_schema(forms[form], members.ranks(first_form + form));
      members.label(first_form + form, stored_[form]);
      columns_[form] = leaf_columns(stored_[form].fields);
    }
  });

  for (size_t i = 0; i < keys.size(); ++i) {
    const uint32_t place = members.place(keys[i]);
    if (place != kUnwanted) partitions_[place] = {listing_, constants[i]};
  }
  Schema schema;
  if (given) {
    schema = given->chosen(members.ranks(0));
    members.label(0, schema);
  }
  const std::vector<Schema> shredded =
      plan_unshredding(stored_, files, given ? &schema : nullptr, wanted_.unshred_variants);
  schema = given ? follow(std::move(schema), files)
                 : Schema{common_fields(stored_, files, forms_.size()), stored_[0].metadata};
  if (!shredded.empty() || !wanted_.variant_fields.empty()) decoded_ = stored_;
  for (size_t form = 0; form < shredded.size(); ++form)
    restore_shredding(shredded[form].fields, decoded_[form].fields);
  for (const auto& [place, key] : partitions_)
    schema.fields.emplace_back(key->field).member = place;
  std::ranges::sort(schema.fields, {}, &Field::member);
  if (!wanted_.variant_fields.empty()) add_variant_fields(spares, schema);
  for (size_t form = 0; form < decoded_.size(); ++form)
    columns_[form] = leaf_columns(decoded_[form].fields);
  add_origins(schema);
  schema_ = std::make_shared<const Schema>(std::move(schema));
}

Schema Projection::follow(Schema chosen, std::span<const std::string> files) {
  std::erase_if(chosen.fields, [&](const Field& field) {
    const auto key = partitions_.find(field.member);
    if (key == partitions_.end()) return false;
    if (listing_->table == nullptr) check_partition(field, *key->second);
    auto own = std::make_shared<Partition>(*key->second);
    own->field.member = field.member;
    own->field.nullable = field.nullable;
    own->field.type = field.type;
    own->field.index_type = field.index_type;
    own->field.ordered = field.ordered;
    own->field.metadata = field.metadata;
    key->second = std::move(own);
    return true;
  });
  // The one form of a table without files has no column.
  if (listing_->files.empty()) return chosen;
  const TypeRules rules{options_.int96_unit.has_value(), listing_->table != nullptr};
  for (size_t form = 0; form < stored_.size(); ++form) {
    in_file(files[form], [&] {
      HostVector<Field> with_defaults;
      for (const Field& field : stored_[form].fields) {
        const auto key = partitions_.find(field.member);
        if (key == partitions_.end()) continue;
        if (!rules.is_table) {
          throw UnsupportedError("it is both a partition key and, by its field ID, a stored column",
                                 {.column = field.name});
        }
        if (with_defaults.empty()) with_defaults = chosen.fields;
        with_defaults.push_back(key->second->field);
      }
      std::ranges::sort(with_defaults, {}, &Field::member);
      decode_as_wanted(with_defaults.empty() ? chosen.fields : with_defaults, stored_[form].fields,
                       rules);
    });
  }
  return chosen;
}

void Projection::add_variant_fields(std::span<const FileForm> spares, Schema& schema) {
  // The whole Variants, matched across files as any column is, tell where the leaves are.
  WantedColumns whole{.names = Names(), .unshred_variants = true};
  for (const VariantField& field : wanted_.variant_fields) whole.names->push_back(field.column);
  ReadOptions as_stored = options_;
  as_stored.read_dictionary = as_stored.read_binary = {};
  const Projection variants(listing_, forms_, spares, as_stored, whole);

  std::vector<Field> results;
  FieldFinder columns(*variants.schema());
  for (const VariantField& field : wanted_.variant_fields) {
    if (std::ranges::count(schema.fields, field.name, &Field::name) != 0 ||
        std::ranges::any_of(listing_->partitions,
                            [&](const Partition& key) { return key.field.name == field.name; })) {
      refuse_twin(field.name);
    }
    results.push_back(result_field(field, columns.find(field.column).fields));
    results.back().member = kFirstVariantMember + static_cast<uint32_t>(results.size() - 1);
    insert_result(schema.fields, results.back(),
                  wanted_.names ? *wanted_.names : std::span<const std::string>());
  }
  for (size_t place = 0; place < forms_.size(); ++place) {
    const FileForm& form = forms_[place];
    const auto empty = wanted_.empty_values.find(form.id);
    LeafChooser leaves(decoded_[place].fields,
                       empty != wanted_.empty_values.end() ? empty->second : std::set<uint32_t>());
    FieldFinder stored(variants.stored(form.id));
    std::vector<Extraction>& own = extractions_.emplace_back();
    in_file(form.input->name(), [&] {
      for (const VariantField& field : wanted_.variant_fields)
        own.push_back(leaves.add(field, results[own.size()], stored.find(field.column).fields));
    });
  }
}

void Projection::add_origins(Schema& schema) {
  const auto add = [&](const Field& field, uint32_t member) {
    if (std::ranges::count(schema.fields, field.name, &Field::name) != 0) refuse_twin(field.name);
    schema.fields.emplace_back(field).member = member;
  };
  if (wanted_.file_column) {
    partitions_[kFileMember] =
        std::make_shared<const Partition>(file_names(*listing_, *wanted_.file_column));
    add(partitions_[kFileMember]->field, kFileMember);
  }
  if (wanted_.position_column) {
    const LeafType int64{.physical = PhysicalType::kInt64, .stored_width = 8, .width = 8};
    add({.name = *wanted_.position_column, .type = {TypeId::kInt64}, .leaf = int64},
        kPositionMember);
  }
}

bool Projection::serves(std::span<const FileForm> forms, const ReadOptions& options,
                        const WantedColumns& wanted) const {
  return std::ranges::equal(forms, forms_) && wanted == wanted_ &&
         type_options(options) == type_options(options_);
}

std::shared_ptr<const Schema> Projection::schema() const {
  std::unique_lock lock(mutex_);
  if (schema_ != nullptr) return schema_;
  // A parallel loop may run another caller's task, so no lock is held during one.
  lock.unlock();
  auto made = std::make_shared<const Schema>(own_schema(forms_[0], ranks_));
  lock.lock();
  if (schema_ == nullptr) schema_ = std::move(made);
  return schema_;
}

const Schema& Projection::stored(uint32_t form) const {
  return decoded_.empty() ? joined(form) : decoded_[place_of(form)];
}

std::span<const Extraction> Projection::extractions(uint32_t form) const {
  return extractions_.empty() ? std::span<const Extraction>() : extractions_[place_of(form)];
}

const Schema& Projection::joined(uint32_t form) const {
  return is_as_stored() ? *schema() : stored_[place_of(form)];
}

size_t Projection::place_of(uint32_t form) const {
  return std::ranges::lower_bound(forms_, form, {}, &FileForm::id) - forms_.begin();
}

Schema Projection::own_schema(const FileForm& form, std::span<const uint32_t> ranks) const {
  Schema schema = in_file(form.input->name(), [&] {
    return to_arrow_schema(*form.footer, ranks, {options_.int96_unit, options_.rebase_calendar});
  });
  if (!wanted_.in_microseconds.empty()) {
    use_microseconds(form.footer->schema, wanted_.in_microseconds, schema.fields);
  }
  return schema;
}

std::vector<const Field*> leaf_fields(std::span<const Field> fields) {
  std::vector<const Field*> leaves;
  add_leaves(fields, leaves);
  return leaves;
}

std::vector<uint32_t> leaf_columns(std::span<const Field> fields) {
  std::vector<uint32_t> columns;
  for (const Field* leaf : leaf_fields(fields)) columns.push_back(leaf->column);
  return columns;
}

}  // namespace parquetry
