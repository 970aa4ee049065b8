// A dataset's wanted columns: their one schema, and what each form of file stores of them.
#pragma once

#include <map>
#include <mutex>

#include "format/footer.hpp"
#include "io/listing.hpp"
#include "plan/variant_fields.hpp"

namespace parquetry {

struct WantedColumns {
  /// As ReadOptions::columns; a partition's key is a name too. Unset: all, partitions last.
  std::optional<std::vector<std::string>> names;
  /// Columns of these names are added after the others.
  std::optional<std::string> file_column;
  std::optional<std::string> position_column;
  /// Parquet paths of INT96 columns that have turned out to be beyond the range of nanoseconds.
  std::vector<std::string> in_microseconds;
  std::vector<VariantField> variant_fields;
  bool unshred_variants = false;
  /// By form: `value` columns of those fields that need not be read.
  std::map<uint32_t, std::set<uint32_t>> empty_values;

  bool operator==(const WantedColumns&) const = default;
};

/// A file that stands for all of its form.
struct FileForm {
  uint32_t id = 0;
  const Input* input = nullptr;
  const Footer* footer = nullptr;

  bool operator==(const FileForm&) const = default;
};

/// Any thread may use it. The forms' files must outlive it.
class Projection {
 public:
  /// There is at least one form, and their IDs ascend. `spares` give the types of named columns
  /// that all forms lack, and nothing else. Throws std::invalid_argument for an unknown name.
  Projection(std::shared_ptr<const Listing> listing, std::span<const FileForm> forms,
             std::span<const FileForm> spares, const ReadOptions& options,
             const WantedColumns& wanted);

  /// Whether these arguments, with no spares, would give the same.
  [[nodiscard]] bool serves(std::span<const FileForm> forms, const ReadOptions& options,
                            const WantedColumns& wanted) const;
  [[nodiscard]] bool has_spares() const { return has_spares_; }

  [[nodiscard]] std::shared_ptr<const Schema> schema() const;
  /// What to decode from a file of this form. It may have no field. A field has the name and
  /// `member` of its field in schema(), but the file's own type. A struct with no wanted member
  /// here has another, for its validity. The leaves of extractions() come last.
  [[nodiscard]] const Schema& stored(uint32_t form) const;
  /// The same without those leaves, and with Variants unshredded where schema() has them so.
  [[nodiscard]] const Schema& joined(uint32_t form) const;
  /// For each of the Variant fields.
  [[nodiscard]] std::span<const Extraction> extractions(uint32_t form) const;
  /// The file's columns that are those leaves, depth first.
  [[nodiscard]] std::span<const uint32_t> columns(uint32_t form) const {
    return columns_[place_of(form)];
  }

  /// Whether schema() is just what its one form stores.
  [[nodiscard]] bool is_as_stored() const { return stored_.empty(); }
  /// Whether a column tells where its rows come from: a partition, a file or a position.
  [[nodiscard]] bool has_origins() const { return !partitions_.empty() || wanted_.position_column; }
  /// By member: the columns with one value for each file, which counts unless the file stores it.
  [[nodiscard]] const auto& partitions() const { return partitions_; }
  [[nodiscard]] static bool is_position(const Field& field) {
    return field.member == kPositionMember;
  }
  /// The index among extractions(), if it is a Variant field.
  [[nodiscard]] static std::optional<size_t> extraction_of(const Field& field) {
    if (field.member < kFirstVariantMember || field.member >= kFileMember) return std::nullopt;
    return field.member - kFirstVariantMember;
  }
  [[nodiscard]] const WantedColumns& wanted() const { return wanted_; }

 private:
  static constexpr uint32_t kFirstVariantMember = 1U << 31;
  static constexpr uint32_t kFileMember = ~0U - 2;
  static constexpr uint32_t kPositionMember = ~0U - 1;

  void match(std::span<const FileForm> spares);
  /// Adapts stored_ and partitions_ to the caller's fields, and gives those that are no partitions.
  [[nodiscard]] Schema follow(Schema chosen, std::span<const std::string> files);
  [[nodiscard]] const ArrowSchema* given_schema() const;
  void add_variant_fields(std::span<const FileForm> spares, Schema& schema);
  void add_origins(Schema& schema);
  [[nodiscard]] size_t place_of(uint32_t form) const;
  [[nodiscard]] Schema own_schema(const FileForm& form, std::span<const uint32_t> ranks) const;

  std::shared_ptr<const Listing> listing_;
  std::vector<FileForm> forms_;
  /// Only those that choose types.
  ReadOptions options_;
  WantedColumns wanted_;
  bool has_spares_;

  std::vector<std::vector<uint32_t>> columns_;
  std::vector<Schema> stored_;
  /// Empty unless Variants make stored() differ from joined().
  std::vector<Schema> decoded_;
  std::vector<std::vector<Extraction>> extractions_;
  std::map<uint32_t, std::shared_ptr<const Partition>> partitions_;

  /// With nothing to match, the schema is made from these when it is first asked for. The device
  /// looks for the pages meanwhile.
  std::vector<uint32_t> ranks_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const Schema> schema_;
};

/// Depth first.
std::vector<const Field*> leaf_fields(std::span<const Field> fields);
/// Their indexes among a file's columns.
std::vector<uint32_t> leaf_columns(std::span<const Field> fields);

}  // namespace parquetry
