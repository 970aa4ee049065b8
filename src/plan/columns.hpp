// The names in ReadOptions::columns to nodes of the schema.
#pragma once

#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "format/schema_tree.hpp"

namespace parquetry {

struct UnknownColumn : std::invalid_argument {
  UnknownColumn(std::string_view name, const std::string& message)
      : invalid_argument(message), name(name) {}

  std::string name;
};

/// For each node, the index of the first name that asks for it or for a part of it; else kUnwanted.
/// A name is, by preference: a top-level field's, a path that leaves out the groups that only make
/// up lists and maps, or a whole Parquet path. Throws UnknownColumn if it is none of these.
std::vector<uint32_t> rank_nodes(const SchemaTree& tree, std::span<const std::string> names);

/// The same for only the nodes that the names stand for: none above or under them.
std::vector<uint32_t> rank_named(const SchemaTree& tree, std::span<const std::string> names);

/// Those of the names that stand for no node.
std::vector<std::string> unknown_names(const SchemaTree& tree, std::span<const std::string> names);

/// Gives each node its group's rank, where that is less.
void pass_ranks_down(const SchemaTree& tree, std::span<uint32_t> ranks);

}  // namespace parquetry
