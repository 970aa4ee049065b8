// Files that are read as one table: their listing and their footers. Any thread may use a Dataset.
#pragma once

#include <deque>
#include <mutex>

#include "filter/bound_filter.hpp"
#include "filter/index_cache.hpp"
#include "format/deletion_vector.hpp"
#include "format/footer.hpp"
#include "io/listing.hpp"
#include "io/planned_files.hpp"
#include "plan/projection.hpp"

namespace parquetry {

struct DatasetFile {
  /// Among the listed files.
  uint32_t index = 0;
  /// Neighbouring files with one schema have one form, and the same Fields decode them all.
  uint32_t form = 0;
  /// Holds no file descriptor between reads if there are many files.
  std::unique_ptr<Input> input;
  Footer footer;
  /// For each row group, if the dataset keeps indexes.
  mutable std::vector<IndexCache> indexes;
  DeletionVector deleted;
};

struct DatasetGroup {
  const DatasetFile* file = nullptr;
  /// In its file.
  int64_t index = 0;
  int64_t rows = 0;
  /// Of its first row, in its file.
  int64_t position = 0;
  /// How many of its rows are.
  int64_t deleted = 0;

  [[nodiscard]] int64_t live_rows() const { return rows - deleted; }
};

/// The first of the sources, or of their table's files, that is a GpuBuffer, or null.
const void* first_gpu_buffer(std::span<const Source> sources);

class Dataset {
 public:
  /// Lists the files, and reads the footers of those whose partitions may match `filter`. A file
  /// that is given `alone`, and not in a list, has no partitions.
  Dataset(std::span<const Source> sources, bool alone, const ReadOptions& options,
          const Filter& filter, const Directory& directory = {});

  /// For one that serves many reads, before it is shared: each index is then parsed once.
  void keep_indexes();

  [[nodiscard]] const Listing& listing() const { return *listing_; }
  /// It is one file that was given alone.
  [[nodiscard]] bool is_one_file() const { return is_one_file_; }
  [[nodiscard]] bool is_remote() const { return is_remote_; }
  /// The first of the files that lie on a GPU, or null.
  [[nodiscard]] const void* gpu_buffer() const { return gpu_buffer_; }
  /// Those that were opened, in order. There may be none.
  [[nodiscard]] std::span<const DatasetFile> files() const { return files_; }
  /// Their row groups, or those of the splits.
  [[nodiscard]] std::span<const DatasetGroup> groups() const { return groups_; }
  /// A listed file's partition values.
  [[nodiscard]] std::vector<ConstantColumn> constants(uint32_t file) const;

  /// The files that a filter leaves, and the forms that make their schema.
  struct Choice {
    /// For each of files(): whether its partitions may match.
    std::vector<bool> matches;
    /// Never empty: where no file matches, the first tells the schema.
    std::vector<FileForm> forms;
  };
  [[nodiscard]] Choice choose(const Filter& filter) const;

  /// The wanted columns of those files. Others are looked at only for a name that these lack.
  [[nodiscard]] std::shared_ptr<const Projection> project(const Choice& choice,
                                                          const ReadOptions& options,
                                                          const WantedColumns& wanted) const;

  /// All that splits note of the dataset, but for their groups. `with_spares` adds the forms of the
  /// files that don't match.
  [[nodiscard]] PlannedFiles describe(const Choice& choice, bool with_spares) const;

 private:
  void open_planned(const Listing& listing);
  void open_matching(const Listing& listing, const Filter& filter);
  void list_groups();
  /// Of the files that don't match. It opens those that are not yet open.
  [[nodiscard]] std::vector<FileForm> spare_forms(const Choice& choice) const;

  std::shared_ptr<const Listing> listing_;
  Stream stream_;
  Decryption decryption_;
  bool is_one_file_ = false;
  bool is_remote_ = false;
  const void* gpu_buffer_ = nullptr;
  std::vector<DatasetFile> files_;
  std::vector<DatasetGroup> groups_;
  /// The listed files that were not opened.
  std::vector<uint32_t> unopened_;
  /// Files that only tell the schema: the first if none was opened, or the forms that splits carry.
  std::vector<DatasetFile> samples_;

  mutable std::mutex mutex_;
  /// The unopened files once a name has needed them, or the spare forms that splits carry.
  mutable std::vector<DatasetFile> spares_;
  /// The latest few, as a Reader is mostly asked for the same columns again.
  mutable std::deque<std::shared_ptr<const Projection>> projections_;
};

}  // namespace parquetry
