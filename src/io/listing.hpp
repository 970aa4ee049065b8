// Sources to the files that they stand for, none of which is opened.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "io/input.hpp"
#include "io/listed_table.hpp"
#include "io/partitions.hpp"
#include "io/planned_files.hpp"
#include "parquetry/options.hpp"

namespace parquetry {

struct Listing {
  /// Only a table may have none. Files are known by their index here.
  std::vector<Source> files;
  std::vector<Partition> partitions;
  /// Set if these are some of a dataset's files, as a plan found them.
  std::shared_ptr<const PlannedFiles> planned;
  /// Where relative paths start, whatever the working directory is by the time they are opened.
  Directory directory;
  /// Set if a table's log has listed them.
  std::shared_ptr<const ListedTable> table;
};

/// Null if the source is a folder, a glob or planned. For a file, it does no more than
/// open_input().
std::unique_ptr<Input> open_if_one_file(const Source& source, Stream stream,
                                        const Directory& directory = {});

/// A folder or a glob that holds no file is a SourceError, and one that reaches into a Delta or
/// Iceberg table an UnsupportedError. Of the options it uses partitioning and schema.
Listing list_files(std::span<const Source> sources, const ReadOptions& options,
                   Directory directory = {});

bool has_remote_file(const Listing& listing);

/// Calls work(item) for each item below `count`, with as many waiting at once as any of the
/// listing's sources allows.
void for_remote_files(const Listing& listing, size_t count,
                      const std::function<void(size_t)>& work);

/// The path or name, or "<source N>" for a buffer. Not yet printable.
std::string file_name(const Listing& listing, size_t file);

}  // namespace parquetry
