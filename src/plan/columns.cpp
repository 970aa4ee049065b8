#include "plan/columns.hpp"

#include <algorithm>
#include <stdexcept>
#include <unordered_map>
#include <unordered_set>

#include "base/nearest_names.hpp"
#include "format/arrow_schema.hpp"
#include "format/list_forms.hpp"

namespace parquetry {
namespace {

enum class PathForm : uint8_t { kTopLevel, kShort, kWhole };

/// Calls visit(node, path) under `group`, and goes deeper where that gives true.
template <class Visit>
void walk_paths(const SchemaTree& tree, PathForm form, uint32_t group, std::string& path,
                const Visit& visit) {
  const size_t length = path.size();
  for (uint32_t child = group + 1; child != tree.nodes[group].end; child = tree.nodes[child].end) {
    if (tree.nodes[child].columns == 0) continue;
    bool deeper = true;
    if (form != PathForm::kShort || !is_scaffolding(tree, child)) {
      if (group != 0) path += '.';
      path += tree.nodes[child].name;
      deeper = visit(child, path) && form != PathForm::kTopLevel;
    }
    if (deeper) walk_paths(tree, form, child, path, visit);
    path.resize(length);
  }
}

[[noreturn]] void refuse_name(const SchemaTree& tree, std::string_view name) {
  // Every path repeats its groups' names, so long ones could far outgrow the footer.
  constexpr size_t kLongestSuggestion = 1000;
  NearestNames nearest(name);
  std::string path;
  walk_paths(tree, PathForm::kShort, 0, path, [&](uint32_t, const std::string& known) {
    if (known.size() > kLongestSuggestion) return false;
    nearest.consider(known);
    return true;
  });
  throw UnknownColumn(name, nearest.message());
}

/// Also gives the names that stand for no node.
std::vector<uint32_t> rank_known(const SchemaTree& tree, std::span<const std::string> names,
                                 std::vector<std::string>& unknown) {
  std::unordered_map<std::string_view, uint32_t> missing;
  std::unordered_set<std::string_view> prefixes;
  for (uint32_t rank = 0; rank < names.size(); ++rank) {
    const std::string_view name = names[rank];
    missing.emplace(name, rank);
    for (size_t dot = name.find('.'); dot != name.npos; dot = name.find('.', dot + 1)) {
      prefixes.insert(name.substr(0, dot));
    }
  }
  std::vector<uint32_t> ranks(tree.nodes.size(), kUnwanted);
  for (const PathForm form : {PathForm::kTopLevel, PathForm::kShort, PathForm::kWhole}) {
    // Fields may share a name, so it stays missing until the walk's end.
    std::vector<uint32_t> found;
    std::string path;
    walk_paths(tree, form, 0, path, [&](uint32_t node, std::string_view known) {
      if (const auto name = missing.find(known); name != missing.end()) {
        ranks[node] = min_of(ranks[node], name->second);
        found.push_back(name->second);
      }
      return prefixes.contains(known);
    });
    for (const uint32_t rank : found) missing.erase(names[rank]);
    if (missing.empty()) return ranks;
  }
  std::ranges::copy_if(names, std::back_inserter(unknown),
                       [&](auto& name) { return missing.contains(name); });
  return ranks;
}

}  // namespace

std::vector<uint32_t> rank_named(const SchemaTree& tree, std::span<const std::string> names) {
  std::vector<std::string> unknown;
  std::vector<uint32_t> ranks = rank_known(tree, names, unknown);
  if (!unknown.empty()) refuse_name(tree, unknown[0]);
  return ranks;
}

std::vector<std::string> unknown_names(const SchemaTree& tree, std::span<const std::string> names) {
  std::vector<std::string> unknown;
  rank_known(tree, names, unknown);
  return unknown;
}

void pass_ranks_down(const SchemaTree& tree, std::span<uint32_t> ranks) {
  for (uint32_t node = 1; node < ranks.size(); ++node) {
    ranks[node] = min_of(ranks[node], ranks[tree.nodes[node].parent]);
  }
}

std::vector<uint32_t> rank_nodes(const SchemaTree& tree, std::span<const std::string> names) {
  std::vector<uint32_t> ranks = rank_named(tree, names);
  pass_ranks_down(tree, ranks);
  for (auto node = static_cast<uint32_t>(ranks.size() - 1); node != 0; --node) {
    const uint32_t parent = tree.nodes[node].parent;
    ranks[parent] = min_of(ranks[parent], ranks[node]);
    // A map's values come with their keys.
    const uint32_t key = parent + 1;
    if (node != key && ranks[node] != kUnwanted && is_map_entry(tree, parent)) {
      std::fill(ranks.begin() + key, ranks.begin() + tree.nodes[key].end, ranks[parent]);
    }
  }
  return ranks;
}

}  // namespace parquetry
