#include "plan/members.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "format/arrow_schema.hpp"
#include "format/leaf_type.hpp"
#include "format/list_forms.hpp"
#include "parquetry/error.hpp"
#include "plan/columns.hpp"

namespace parquetry {
namespace {

/// In a key, for an ID.
constexpr int64_t kByName = -1;
constexpr int64_t kMapKey = -2;
constexpr int64_t kMapValue = -3;
constexpr int64_t kAnyUnwanted = -4;

/// As in pyarrow, only strings and binary values without an extension type become a dictionary.
bool keep_dictionary(Field& leaf) {
  if (leaf.layout() != Layout::kString || leaf.value_of(kExtensionName)) return false;
  leaf.index_type = TypeId::kInt32;
  leaf.type.large = false;
  return true;
}

}  // namespace

Members::Key Members::key_of(const SchemaTree& tree, uint32_t index, uint32_t parent) const {
  const SchemaNode& node = tree.nodes[index];
  // Writers name a map's key and value as they please.
  if (is_map_entry(tree, node.parent)) {
    return {parent, index == node.parent + 1 ? kMapKey : kMapValue, "", 0};
  }
  if (by_id_ && node.field_id >= 0) return {parent, node.field_id, "", 0};
  if (by_id_ && parent == 0) {
    throw UnsupportedError("it has no field ID to match it by", {.column = std::string(node.name)});
  }
  return {parent, kByName, node.name, 0};
}

uint32_t Members::add_member(const Member& member) {
  const auto index = static_cast<uint32_t>(members_.size());
  members_[member.parent].children.push_back(index);
  members_.push_back(member);
  return index;
}

uint32_t Members::unwanted_member(uint32_t parent) {
  const auto [entry, is_new] = known_.try_emplace({parent, kAnyUnwanted, "", 0}, members_.size());
  if (is_new) members_.push_back({.parent = parent, .left_out = true});
  return entry->second;
}

void Members::add_wanted(const SchemaTree& tree, const StoredNames& names) {
  by_id_ = false;
  add_form(tree);
  has_wanted_ = true;
  for (uint32_t index = 1; index < members_.size(); ++index) {
    Member& member = members_[index];
    member.id = tree.nodes[member.node].field_id;
    if (member.id >= 0 && !known_.try_emplace({member.parent, member.id, "", 0}, index).second) {
      throw std::invalid_argument("the schema has two fields with the ID " +
                                  std::to_string(member.id));
    }
    if (names.contains(member.node)) known_.erase({member.parent, kByName, member.name, 0});
  }
  for (const auto& [node, stored] : names) {
    const uint32_t member = forms_[0].members[node];
    if (members_[member].node != node) continue;  // A list's item is matched by its place.
    for (const std::string& name : stored)
      known_.try_emplace({members_[member].parent, kByName, name, 0}, member);
  }
}

uint32_t Members::wanted_column(std::string_view name) const {
  const std::vector<uint32_t>& columns = members_[0].children;
  const auto found = std::ranges::find(columns, name, [&](uint32_t i) { return members_[i].name; });
  return has_wanted_ && found != columns.end() ? *found : 0;
}

void Members::ignore_stored(std::string_view name) {
  members_[wanted_column(name)].ignores_stored = true;
}

void Members::match_form(const SchemaTree& tree) {
  std::vector<bool> children_have_ids(tree.nodes.size());
  for (const SchemaNode& node : std::span(tree.nodes).subspan(1)) {
    if (node.field_id >= 0) children_have_ids[node.parent] = true;
  }
  std::vector<uint32_t> owners(tree.nodes.size());
  std::vector<bool> in_variant(tree.nodes.size());
  std::map<Key, uint32_t> seen;
  // 0 if there is none. The n-th field with a key is the n-th member with it.
  const auto next_with = [&](Key key) {
    if (!known_.contains(key)) return 0U;
    const uint32_t earlier = seen[key]++;
    std::get<3>(key) = earlier;
    const auto entry = known_.find(key);
    return entry != known_.end() ? entry->second : 0;
  };
  for (uint32_t index = 1; index < owners.size(); ++index) {
    const SchemaNode& node = tree.nodes[index];
    const uint32_t parent = owners[index] = owners[node.parent];
    in_variant[index] =
        in_variant[node.parent] || tree.nodes[node.parent].annotation.kind == Logical::kVariant;
    if (node.columns == 0 || is_scaffolding(tree, index)) continue;
    const bool by_place = is_map_entry(tree, node.parent);
    uint32_t member = by_place || node.field_id < 0 ? 0 : next_with({parent, node.field_id, "", 0});
    if (member == 0) {
      member = next_with(key_of(tree, index, parent));
      // The name was dropped and added again, or has passed to another column.
      if (!by_place && members_[member].id >= 0 && children_have_ids[node.parent]) member = 0;
    }
    // A Variant's values may lie in any of its columns.
    if (member == 0 && in_variant[index] && !members_[parent].left_out) {
      member = known_[key_of(tree, index, parent)] =
          add_member({node.name, parent, {}, &tree, index});
    }
    owners[index] =
        member != 0 && !members_[member].ignores_stored ? member : unwanted_member(parent);
  }
  forms_.push_back({&tree, std::move(owners)});
}

void Members::add_form(const SchemaTree& tree) {
  if (has_wanted_) return match_form(tree);
  std::vector<uint32_t> owners(tree.nodes.size());
  std::map<Key, uint32_t> seen;
  std::map<std::pair<uint32_t, std::string_view>, uint32_t> named;
  for (uint32_t index = 1; index < owners.size(); ++index) {
    const SchemaNode& node = tree.nodes[index];
    const uint32_t parent = owners[index] = owners[node.parent];
    if (node.columns == 0 || is_scaffolding(tree, index)) continue;
    Key key = key_of(tree, index, parent);
    const uint32_t earlier = seen[key]++;
    std::get<3>(key) = earlier;
    const auto [entry, is_new] = known_.try_emplace(key);
    if (is_new) entry->second = add_member({node.name, parent, {}, &tree, index});
    Member& member = members_[owners[index] = entry->second];
    if (std::get<1>(key) >= 0) {
      member.id = node.field_id;
      if (node.name != member.name && std::ranges::count(member.other_names, node.name) == 0) {
        member.other_names.push_back(node.name);
      }
      const auto [twin, alone] = named.try_emplace({parent, node.name}, entry->second);
      if (!alone) member.has_twin = members_[twin->second].has_twin = true;
    }
    // A column of the null type tells nothing of the paths under it.
    if (member.tree->nodes[member.node].physical && !node.physical) {
      member.tree = &tree;
      member.node = index;
    }
  }
  forms_.push_back({&tree, std::move(owners)});
}

uint32_t Members::add_partition(std::string_view name) {
  if (const uint32_t wanted = wanted_column(name)) return wanted;
  return add_member({.name = name, .left_out = has_wanted_});
}

/// Table formats give each new column a higher ID, so the highest has the right to a name. Another
/// column that had it takes a name that it has elsewhere, or else was dropped.
void Members::settle_names(Member& parent) {
  std::vector<uint32_t> newest_first = parent.children;
  std::ranges::stable_sort(newest_first, std::greater(),
                           [&](uint32_t i) { return members_[i].id; });
  std::set<std::string_view> taken;
  const auto take = [&](std::string_view name) { return taken.insert(name).second; };
  for (const uint32_t index : newest_first) {
    Member& member = members_[index];
    if (member.id < 0 || take(member.name) || member.has_twin) continue;
    const auto other = std::ranges::find_if(member.other_names, take);
    member.left_out = other == member.other_names.end();
    if (!member.left_out) member.name = *other;
  }
  std::erase_if(parent.children, [&](uint32_t child) { return members_[child].left_out; });
}

/// Appends a member's nodes to a tree of all members, and notes each node's member in `owners`.
void Members::merge_into(SchemaTree& tree, std::vector<uint32_t>& owners, uint32_t index,
                         uint32_t parent, uint32_t depth) const {
  const Member& member = members_[index];
  const auto first = static_cast<uint32_t>(tree.nodes.size());
  for (uint32_t source = member.node;; ++source) {
    if (++depth > 2 * kMaxSchemaDepth) throw LimitError("the files' schemas are nested too deep");
    SchemaNode node = member.tree != nullptr ? member.tree->nodes[source] : SchemaNode{};
    const bool goes_on = node.children != 0 && is_scaffolding(*member.tree, source + 1);
    if (source == member.node) node.name = member.name;
    node.parent = std::exchange(parent, static_cast<uint32_t>(tree.nodes.size()));
    node.children = goes_on ? 1 : static_cast<uint32_t>(member.children.size());
    node.columns = 1;
    tree.nodes.push_back(node);
    owners.push_back(index);
    if (!goes_on) break;
  }
  for (const uint32_t child : member.children) merge_into(tree, owners, child, parent, depth);
  for (uint32_t node = first; node <= parent; ++node) {
    tree.nodes[node].end = static_cast<uint32_t>(tree.nodes.size());
  }
}

void Members::choose(const std::optional<std::vector<std::string>>& columns,
                     std::span<const std::string> dictionaries,
                     std::span<const std::string> binaries) {
  for (Member& member : members_) {
    if (by_id_) settle_names(member);
    member.place = kUnwanted;
  }
  SchemaTree tree;
  std::vector<uint32_t> owners;
  merge_into(tree, owners, 0, 0, 0);
  const std::vector<uint32_t> as_dictionary = rank_named(tree, dictionaries);
  std::vector<uint32_t> as_binary = rank_named(tree, binaries);
  pass_ranks_down(tree, as_binary);
  const auto ranks = columns ? rank_nodes(tree, *columns) : std::vector<uint32_t>(owners.size());
  for (size_t node = owners.size(); node-- != 0;) {
    Member& member = members_[owners[node]];
    member.place = member.left_out && !columns ? kUnwanted : ranks[node];
    if (!tree.nodes[node].physical) continue;
    member.dictionary |= as_dictionary[node] != kUnwanted;
    member.binary |= as_binary[node] != kUnwanted;
  }
  std::vector<uint32_t> order(members_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](uint32_t member) { return place(member); });
  for (uint32_t i = 0; i < order.size() && place(order[i]) != kUnwanted; ++i) {
    members_[order[i]].place = i;
  }
}

std::vector<uint32_t> Members::ranks(uint32_t form) const {
  const auto& [tree, owners] = forms_[form];
  std::vector<uint32_t> ranks(owners.size());
  for (size_t node = 0; node < ranks.size(); ++node) ranks[node] = place(owners[node]);
  for (uint32_t node = 1; node < ranks.size(); ++node) {
    if (ranks[node] == kUnwanted || tree->nodes[node].physical) continue;
    // Only a column under a group tells where the group is null.
    uint32_t carrier = 0;
    bool has_column = false;
    for (uint32_t child = node + 1; child != tree->nodes[node].end;
         child = tree->nodes[child].end) {
      if (tree->nodes[child].columns == 0) continue;
      has_column |= ranks[child] != kUnwanted;
      if (carrier == 0) carrier = child;
    }
    if (!has_column && carrier != 0) ranks[carrier] = 0;
  }
  return ranks;
}

void Members::label(uint32_t form, Schema& schema) const {
  label_members(forms_[form], 0, schema.fields);
}

bool Members::label_members(const Form& form, uint32_t parent, std::span<Field> fields) const {
  bool changed = false;
  for (Field& field : fields) {
    const Field* leaf = &field;
    while (!leaf->children.empty()) leaf = leaf->children.data();
    uint32_t member = form.members[form.tree->columns[leaf->column]];
    while (member != 0 && members_[member].parent != parent) member = members_[member].parent;
    field.name = members_[member].name;
    changed |= label_field(form, member, field);
  }
  return changed;
}

bool Members::label_field(const Form& form, uint32_t member, Field& field) const {
  field.member = place(member);
  bool changed = false;
  if (field.layout() == Layout::kStruct) {
    changed = label_members(form, member, field.children);
  } else if (!field.children.empty()) {
    changed = label_field(form, member, field.children[0]);
  } else {
    if (members_[member].binary) changed = make_binary(field);
    if (members_[member].dictionary) changed |= keep_dictionary(field);
  }
  // An extension type fixes its storage's.
  if (changed) std::erase_if(field.metadata, is_extension);
  return changed;
}

}  // namespace parquetry
