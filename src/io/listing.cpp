#include "io/listing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <iterator>

#include "base/errors.hpp"
#include "base/waiting.hpp"
#include "io/find_files.hpp"
#include "io/http.hpp"
#include "io/planned_files.hpp"
#include "io/url.hpp"

namespace parquetry {

namespace fs = std::filesystem;

namespace {

PathKind kind_of(const std::string& path, const Directory& directory) {
  return in_file(without_secrets(path),
                 [&] { return path_kind(*file_system_of(path, directory), path); });
}

/// False if a server has failed in a way that a listing would too.
bool may_be_no_file(const SourceError& error) {
  try {
    std::rethrow_if_nested(error);
  } catch (const HttpError& cause) {
    return cause.kind != HttpError::Kind::kConnection;
  } catch (...) {
    return false;
  }
  return true;
}

}  // namespace

std::unique_ptr<Input> open_if_one_file(const Source& source, Stream stream,
                                        const Directory& directory) {
  if (std::holds_alternative<PlannedSource>(source)) return nullptr;
  const auto* path = std::get_if<fs::path>(&source);
  // A store may answer for a folder as for an empty file.
  const auto is_folder = [&] { return is_url(source) && kind_of(*path, {}) == PathKind::kFolder; };
  if (path != nullptr && !path->has_filename() && is_folder()) return nullptr;
  try {
    std::unique_ptr<Input> input = open_input(source, stream, directory);
    return input->size() == 0 && is_folder() ? nullptr : std::move(input);
  } catch (const SourceError& error) {
    if (path == nullptr || !may_be_no_file(error) || kind_of(*path, directory) == PathKind::kFile)
      throw;
    return nullptr;
  }
}

Listing list_files(std::span<const Source> sources, const ReadOptions& options,
                   Directory directory) {
  if (sources.empty()) throw std::invalid_argument("the list of sources is empty");
  const auto* planned = std::get_if<PlannedSource>(sources.data());
  if (planned != nullptr && planned->listing != nullptr && sources.size() == 1)
    return *planned->listing;
  Listing listing{.directory =
                      directory != nullptr ? std::move(directory) : directory_for(sources)};
  std::vector<PathKind> kinds(sources.size());
  const bool has_url = std::ranges::any_of(sources, [](const Source& one) { return is_url(one); });
  in_reads(has_url, sources.size(), 1, [&](size_t begin, size_t end) {
    before_waiting();
    for (size_t i = begin; i < end; ++i) {
      const auto* path = std::get_if<fs::path>(&sources[i]);
      if (path != nullptr) kinds[i] = kind_of(*path, listing.directory);
    }
  });
  std::vector<std::string> folders;
  for (size_t i = 0; i < sources.size(); ++i) {
    const auto* path = std::get_if<fs::path>(&sources[i]);
    if (path == nullptr) {
      listing.files.push_back(sources[i]);
      const auto* ranges = std::get_if<RangeSource>(&sources[i]);
      folders.push_back(ranges != nullptr ? ranges->folders : "");
      continue;
    }
    const std::string name = without_secrets(*path);
    FoundFiles found = in_file(name, [&] {
      return find_files(*file_system_of(*path, listing.directory),
                        kinds[i] == PathKind::kFile ? name : path->native(), kinds[i],
                        sources.size() == 1);
    });
    // A query is needed to fetch a file, but names no partition.
    if (kinds[i] == PathKind::kFile) found.paths = {*path};
    for (std::string& file : found.paths) {
      listing.files.push_back(is_url(file) ? Source(url_source(file)) : fs::path(std::move(file)));
    }
    std::ranges::move(found.folders, std::back_inserter(folders));
  }
  listing.partitions = find_partitions(folders, options.partitioning, options.schema.get());
  return listing;
}

bool has_remote_file(const Listing& listing) {
  return std::ranges::any_of(listing.files, [](const Source& file) {
    return std::holds_alternative<RangeSource>(file) || is_url(file);
  });
}

void for_remote_files(const Listing& listing, size_t count,
                      const std::function<void(size_t)>& work) {
  // Sources that each take one call at a time still wait side by side.
  int threads = RangeSource().concurrency;
  for (const Source& file : listing.files) {
    if (const auto* ranges = std::get_if<RangeSource>(&file))
      threads = std::max(threads, ranges->concurrency);
  }
  side_by_side(count, threads, work);
}

std::string file_name(const Listing& listing, size_t file) {
  if (listing.planned != nullptr) return listing.planned->names[file];
  if (const auto* ranges = std::get_if<RangeSource>(&listing.files[file])) return ranges->name;
  const auto* path = std::get_if<fs::path>(&listing.files[file]);
  return path != nullptr ? without_secrets(*path) : fmt::format("<source {}>", file);
}

}  // namespace parquetry
