#include "io/find_files.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <span>

#include "base/host_threads.hpp"
#include "parquetry/error.hpp"

namespace parquetry {
namespace {

using Entry = FileSystem::Entry;
using Paths = std::vector<std::string>;
using Parts = std::span<const std::string>;

constexpr std::string_view kWildcards = "*?[";
constexpr std::string_view kDeltaLog = "_delta_log";
constexpr std::string_view kIcebergMetadata = "metadata";
constexpr std::string_view kIcebergData = "data";

bool has_wildcard(std::string_view text) { return text.find_first_of(kWildcards) != text.npos; }
bool is_partition(std::string_view name) { return name.find('=') != name.npos; }

/// As in Spark, a folder such as _k=a is a partition.
bool is_hidden(const Entry& entry) {
  if (entry.name.starts_with('_')) return !entry.is_folder || !is_partition(entry.name);
  return entry.name.starts_with('.');
}

/// A wildcard doesn't match the first character of a hidden name.
bool matches(const std::string& pattern, const Entry& entry) {
  if (is_hidden(entry) && entry.name[0] != pattern[0]) return false;
  return fnmatch(pattern.c_str(), entry.name.c_str(), 0) == 0;
}

[[noreturn]] void refuse_table(const std::string& folder, std::string_view format,
                               std::string_view in_python, std::string_view live_files) {
  throw UnsupportedError(
      fmt::format("'{}' is {} table, whose folder also holds deleted and overwritten rows. In "
                  "Python, install {}. "
                  "Elsewhere, pass a list of its live files: {}",
                  folder.empty() ? "." : folder, format, in_python, live_files));
}

class Finder {
 public:
  Finder(const FileSystem& system, Tables tables) : system_(system), tables_(tables) {}

  [[nodiscard]] Paths in_folder(const std::string& folder) const {
    Paths files;
    add_files_under(folder, files);
    if (!files.empty()) refuse_table_above(folder);
    return files;
  }

  [[nodiscard]] Paths matching(const std::string& glob) const {
    const std::string root = glob.substr(0, glob.rfind('/', glob.find_first_of(kWildcards)) + 1);
    const std::filesystem::path rest = glob.substr(root.size());
    Paths files;
    if (add_matches(root, Paths(rest.begin(), rest.end()), files)) refuse_table_above(root);
    return files;
  }

 private:
  void add_files_under(const std::string& folder, Paths& files) const {
    Paths folders;
    for (const Entry& entry : system_.list(folder, FileSystem::kAllLevels)) {
      if (entry.name == kDeltaLog) refuse_delta(folder);
      if (entry.name == kIcebergMetadata) refuse_iceberg(folder);
      if (is_hidden(entry)) continue;
      (entry.is_folder ? folders : files).push_back(join_path(folder, entry.name));
    }
    std::vector<Paths> found(folders.size());
    const auto visit = [&](size_t i) { add_files_under(folders[i], found[i]); };
    if (system_.is_thread_safe()) {
      for_indices(folders.size(), visit);
    } else {
      for (size_t i = 0; i < folders.size(); ++i) visit(i);
    }
    for (Paths& paths : found) std::ranges::move(paths, std::back_inserter(files));
  }

  /// `folder` has matched what came before the `parts` of a glob. Gives whether it has added a file
  /// that could be a table's data: those under _delta_log, for one, are not.
  bool add_matches(const std::string& folder, Parts parts, Paths& files) const {
    const size_t before = files.size();
    if (parts.empty() || (parts.size() == 1 && parts[0] == "**")) {
      add_files_under(folder, files);
      return files.size() != before;
    }
    const bool any_depth = parts[0] == "**";
    const std::vector<Entry> entries = matching_entries(folder, parts);
    const Parts rest = parts.subspan(any_depth ? 0 : 1);
    bool has_data = any_depth && add_matches(folder, parts.subspan(1), files);
    for (const Entry& entry : entries) {
      std::string path = join_path(folder, entry.name);
      if (entry.is_folder) {
        has_data |= add_matches(path, rest, files) && !is_hidden(entry);
      } else if (rest.empty()) {
        files.push_back(std::move(path));
        has_data |= !is_hidden(entry);
      }
    }
    if (has_data) refuse_table_at(folder);
    return has_data;
  }

  /// Those that match the first of the parts.
  [[nodiscard]] std::vector<Entry> matching_entries(const std::string& folder, Parts parts) const {
    const std::string& part = parts[0];
    if (!has_wildcard(part)) {
      const FileSystem::Kind kind = system_.kind(join_path(folder, part));
      if (kind == FileSystem::Kind::kMissing) return {};
      return {{part, kind == FileSystem::Kind::kFolder}};
    }
    const bool any_depth = std::ranges::count(parts, "**") != 0;
    std::vector<Entry> entries =
        system_.list(folder, any_depth ? FileSystem::kAllLevels : static_cast<int>(parts.size()));
    std::erase_if(entries, [&](const Entry& entry) { return !matches(part, entry); });
    return entries;
  }

  /// Looks only as far up as the folders' names are those that a table gives its own.
  void refuse_table_above(const std::string& folder) const {
    std::filesystem::path path = folder;
    if (!path.has_filename()) path = path.parent_path();
    for (bool in_partition = false;; in_partition = true, path = path.parent_path()) {
      if (in_partition) refuse_delta(path.native());
      const std::string name = path.filename().native();
      if (name == kIcebergData) refuse_iceberg(path.parent_path().native());
      if (!is_partition(name)) return;
    }
  }

  void refuse_table_at(const std::string& folder) const {
    refuse_delta(folder);
    refuse_iceberg(folder);
  }

  void refuse_delta(const std::string& folder) const {
    if (tables_ == Tables::kList || !system_.is_folder(join_path(folder, kDeltaLog))) return;
    refuse_table(folder, "a Delta", "parquetry[delta] and pass that folder alone, or a DeltaTable",
                 "deltalake.DeltaTable(path).file_uris(), unless it has deletion vectors");
  }

  void refuse_iceberg(const std::string& folder) const {
    const std::string metadata = join_path(folder, kIcebergMetadata);
    if (tables_ == Tables::kList || !system_.is_folder(metadata)) return;
    for (const Entry& entry : system_.list(metadata, 1)) {
      if (!entry.name.ends_with(".metadata.json") && !entry.name.ends_with(".metadata.json.gz")) {
        continue;
      }
      refuse_table(
          folder, "an Iceberg",
          "parquetry[iceberg] and pass a pyiceberg table, or its current .metadata.json file",
          "with pyiceberg, [task.file.file_path for task in table.scan().plan_files()], "
          "unless a task has delete files");
    }
  }

  const FileSystem& system_;
  Tables tables_;
};

}  // namespace

PathKind path_kind(const FileSystem& system, const std::string& path) {
  const FileSystem::Kind kind = system.kind(path);
  if (kind == FileSystem::Kind::kFolder) return PathKind::kFolder;
  return kind == FileSystem::Kind::kMissing && has_wildcard(path) ? PathKind::kGlob
                                                                  : PathKind::kFile;
}

FoundFiles find_files(const FileSystem& system, const std::string& path, PathKind kind, bool only,
                      Tables tables) {
  const Finder finder(system, tables);
  FoundFiles found{kind == PathKind::kFile     ? Paths{path}
                   : kind == PathKind::kFolder ? finder.in_folder(path)
                                               : finder.matching(path)};
  Paths& paths = found.paths;
  if (paths.empty()) {
    throw SourceError(kind == PathKind::kFolder ? "the folder holds no file, other than hidden ones"
                                                : "no file has this name or matches it");
  }
  std::ranges::sort(paths);
  paths.erase(std::ranges::unique(paths).begin(), paths.end());
  const size_t root = only && kind == PathKind::kFolder ? path.size() : 0;
  for (const std::string& file : paths) {
    found.folders.push_back(file.substr(root, std::max(file.rfind('/') + 1, root) - root));
  }
  return found;
}

}  // namespace parquetry
