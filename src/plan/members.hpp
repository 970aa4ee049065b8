// Which columns of different files are the same. A member is a field of a table, of a struct or of
// a map's entry; the groups that make up a list, and its item, belong to the list's member.
#pragma once

#include <map>
#include <optional>
#include <span>

#include "format/field.hpp"
#include "format/schema_tree.hpp"

namespace parquetry {

/// By node.
using StoredNames = std::map<uint32_t, std::vector<std::string>>;

class Members {
 public:
  explicit Members(bool by_id) : by_id_(by_id) {}

  /// Makes these the only members. It comes first and counts as form 0, and must outlive this, as
  /// must `names`. A file's field is then matched by ID where both have IDs, and else by name.
  void add_wanted(const SchemaTree& tree, const StoredNames& names);
  /// No column of the forms that are added later matches this wanted top-level one.
  void ignore_stored(std::string_view name);
  /// Adds the next form's schema, which must outlive this. Throws UnsupportedError, which doesn't
  /// name the file.
  void add_form(const SchemaTree& tree);
  /// Adds a top-level column that no file stores, and gives its member: the wanted one of that
  /// name, if there is one.
  uint32_t add_partition(std::string_view name);

  /// Once all are added: gives each wanted member a place, and marks the dictionaries and the
  /// binary columns. Throws std::invalid_argument for an unknown name.
  void choose(const std::optional<std::vector<std::string>>& columns,
              std::span<const std::string> dictionaries, std::span<const std::string> binaries);

  /// Siblings come in the order of their places. kUnwanted if it is left out.
  [[nodiscard]] uint32_t place(uint32_t member) const { return members_[member].place; }
  /// For to_arrow_schema().
  [[nodiscard]] std::vector<uint32_t> ranks(uint32_t form) const;
  /// Gives the fields that those ranks made their common names, their places as Field::member, and
  /// the wanted types.
  void label(uint32_t form, Schema& schema) const;

 private:
  struct Member {
    std::string_view name;
    uint32_t parent = 0;
    std::vector<uint32_t> children;
    /// A node that stands for it, unless it is a partition.
    const SchemaTree* tree = nullptr;
    uint32_t node = 0;
    uint32_t place = 0;
    bool dictionary = false;
    bool binary = false;
    /// The ID that it is matched by, or negative.
    int32_t id = -1;
    /// What later forms call it.
    std::vector<std::string_view> other_names;
    /// A form has a sibling with the same name beside it.
    bool has_twin = false;
    /// It is wanted only by its name, or not at all if it is not among its parent's children.
    bool left_out = false;
    bool ignores_stored = false;
  };

  struct Form {
    const SchemaTree* tree;
    /// For each node.
    std::vector<uint32_t> members;
  };

  /// The parent, an ID or else a name, and how many siblings with the same came before.
  using Key = std::tuple<uint32_t, int64_t, std::string_view, uint32_t>;

  [[nodiscard]] Key key_of(const SchemaTree& tree, uint32_t node, uint32_t parent) const;
  /// 0 if there is none.
  [[nodiscard]] uint32_t wanted_column(std::string_view name) const;
  uint32_t add_member(const Member& member);
  /// Stands for all of a parent's fields that the wanted schema lacks.
  uint32_t unwanted_member(uint32_t parent);
  void match_form(const SchemaTree& tree);
  void settle_names(Member& parent);
  void merge_into(SchemaTree& tree, std::vector<uint32_t>& owners, uint32_t member, uint32_t parent,
                  uint32_t depth) const;
  // These tell whether they changed a type.
  bool label_field(const Form& form, uint32_t member, Field& field) const;
  bool label_members(const Form& form, uint32_t parent, std::span<Field> fields) const;

  bool by_id_;
  bool has_wanted_ = false;
  /// The first is the table.
  std::vector<Member> members_{1};
  std::map<Key, uint32_t> known_;
  std::vector<Form> forms_;
};

}  // namespace parquetry
