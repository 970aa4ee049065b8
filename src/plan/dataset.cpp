#include "plan/dataset.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/errors.hpp"
#include "base/host_memory.hpp"
#include "base/host_threads.hpp"
#include "base/text.hpp"
#include "device/gpu.hpp"
#include "format/arrow_schema.hpp"
#include "io/decrypted_input.hpp"
#include "io/listed_input.hpp"
#include "io/read_footer.hpp"

namespace parquetry {
namespace {

constexpr size_t kFilesPerTask = 2;
/// Each footer keeps its first read, so thousands of them must not read much more than they need.
constexpr int64_t kSmallTail = 8 << 10;

bool same_node(const SchemaNode& a, const SchemaNode& b) {
  const auto parts = [](const SchemaNode& node) {
    return std::tie(node.name, node.annotation, node.physical, node.repetition, node.type_length,
                    node.field_id, node.children);
  };
  return parts(a) == parts(b);
}

bool same_form(const Footer& a, const Footer& b) {
  if (!std::ranges::equal(std::span(a.schema.nodes).subspan(1),
                          std::span(b.schema.nodes).subspan(1), same_node)) {
    return false;
  }
  if (same_type_hints(a, b)) return true;
  // pandas, for one, puts each file's number of rows in its ARROW:schema.
  try {
    return to_arrow_schema(a, {}, {}).fields == to_arrow_schema(b, {}, {}).fields;
  } catch (const ParquetError&) {
    return false;  // The error comes again if its column is wanted.
  }
}

DeletionVector deleted_from(const Footer& footer, std::string_view bytes) {
  DeletionVector deleted(bytes);
  int64_t rows = 0;
  for (const RowGroup& group : footer.row_groups) rows += group.rows;
  if (deleted.count(rows, INT64_MAX) != 0) {
    throw CorruptFileError(
        fmt::format("its deletion vector has a position beyond its {} rows", rows));
  }
  return deleted;
}

std::vector<DatasetFile> open_files(const Listing& listing, std::span<const uint32_t> indices,
                                    Stream stream, const Decryption& decryption) {
  std::vector<DatasetFile> files(indices.size());
  const auto open = [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
      DatasetFile& file = files[i];
      file.index = indices[i];
      std::unique_ptr<Input> opened = open_listed(listing, file.index, stream);
      in_file(opened->name(), [&] {
        file.footer = read_footer(*opened, kSmallTail, decryption);
        opened = decrypting(std::move(opened), file.footer);
        if (listing.table != nullptr)
          file.deleted = deleted_from(file.footer, listing.table->deleted[file.index]);
      });
      file.input = closed_if_many(listing, file.index, std::move(opened));
    }
  };
  if (has_remote_file(listing)) {
    for_remote_files(listing, files.size(), [&](size_t i) { open(i, i + 1); });
  } else {
    in_blocks(files.size(), kFilesPerTask, open);
  }
  in_blocks(files.size(), kFilesPerTask, [&](size_t begin, size_t end) {
    for (size_t i = std::max<size_t>(begin, 1); i < end; ++i) {
      files[i].form = same_form(files[i - 1].footer, files[i].footer) ? 0 : 1;
    }
  });
  for (size_t i = 1; i < files.size(); ++i) files[i].form += files[i - 1].form;
  return files;
}

std::vector<DatasetFile> open_skeletons(std::span<const std::string> skeletons) {
  std::vector<DatasetFile> files;
  for (const std::string& bytes : skeletons) {
    std::unique_ptr<Input> input = open_input(HostBuffer{bytes.data(), bytes.size()}, nullptr);
    Footer footer = read_footer(*input);
    files.push_back({0, static_cast<uint32_t>(files.size()), std::move(input), std::move(footer)});
  }
  return files;
}

void add_form(const DatasetFile& file, std::vector<FileForm>& forms) {
  if (forms.empty() || forms.back().id != file.form)
    forms.push_back({file.form, file.input.get(), &file.footer});
}

std::vector<FileForm> forms_of(std::span<const DatasetFile> files,
                               std::vector<FileForm> forms = {}) {
  for (const DatasetFile& file : files) add_form(file, forms);
  return forms;
}

/// One for each different form, in the order of first sight.
std::vector<std::string> skeletons_of(std::span<const FileForm> forms) {
  std::vector<const Footer*> seen;
  std::vector<std::string> skeletons;
  for (const FileForm& form : forms) {
    const auto same = [&](const Footer* other) { return same_form(*other, *form.footer); };
    if (std::ranges::any_of(seen, same)) continue;
    seen.push_back(form.footer);
    skeletons.push_back(skeleton(*form.footer));
  }
  return skeletons;
}

std::vector<ConstantColumn> constants_of(const Listing& listing, size_t file) {
  std::vector<ConstantColumn> constants;
  constants.reserve(listing.partitions.size());
  for (const Partition& partition : listing.partitions) {
    constants.push_back({partition.field.name, partition.value_of(file)});
  }
  return constants;
}

/// The filter's conditions on partitions; null if it has no use for them.
std::unique_ptr<BoundFilter> bind_partitions(const Listing& listing, const Filter& filter) {
  if (filter.empty() || listing.partitions.empty()) return nullptr;
  Schema schema;
  for (const Partition& partition : listing.partitions) schema.fields.push_back(partition.field);
  try {
    return std::make_unique<BoundFilter>(filter, schema, BoundFilter::Absent::kMayMatch);
  } catch (const std::invalid_argument&) {
    return nullptr;  // It may suit a stored column of that name. If not, the error comes again.
  }
}

bool stores_column(const Footer& footer, std::string_view name) {
  const auto& nodes = footer.schema.nodes;
  for (uint32_t node = 1; node != nodes.size(); node = nodes[node].end) {
    if (nodes[node].name == name && nodes[node].columns != 0) return true;
  }
  return false;
}

/// Whether the files hold a partition's column themselves, as Polars writes them.
bool is_stored(const Partition& partition, std::span<const FileForm> forms) {
  const auto stores = [&](const FileForm& form) {
    return stores_column(*form.footer, partition.field.name);
  };
  const auto with = std::ranges::find_if(forms, stores);
  const auto without = std::ranges::find_if_not(forms, stores);
  if (with == forms.end() || without == forms.end()) return with != forms.end();
  throw UnsupportedError(fmt::format("the partition key '{}' is also a column in {}, but not in {}",
                                     printable(partition.field.name), with->input->name(),
                                     without->input->name()));
}

/// A Parquet file with no column and no row group, which stands for an empty table's files.
const std::string& empty_file() {
  using namespace std::string_literals;
  static const std::string bytes = "PAR1\x29\x1C\x48\0\x15\0\0\x29\x0C\0\x0A\0\0\0PAR1"s;
  return bytes;
}

std::span<const Source> own_files(std::span<const Source> sources) {
  const auto* listed = sources.size() == 1 ? std::get_if<PlannedSource>(sources.data()) : nullptr;
  return listed != nullptr && listed->listing != nullptr ? listed->listing->files : sources;
}

}  // namespace

const void* first_gpu_buffer(std::span<const Source> sources) {
  for (const Source& source : own_files(sources)) {
    if (const auto* buffer = std::get_if<GpuBuffer>(&source)) return buffer->data;
  }
  return nullptr;
}

Dataset::Dataset(std::span<const Source> sources, bool alone, const ReadOptions& options,
                 const Filter& filter, const Directory& directory)
    : stream_(options.stream), decryption_(options.decryption) {
  for (const Source& source : own_files(sources)) {
    const auto* buffer = std::get_if<GpuBuffer>(&source);
    if (buffer != nullptr) wait_if_per_thread_stream(stream_, buffer->data);
  }
  Listing listing;
  if (std::unique_ptr<Input> one =
          alone ? open_if_one_file(sources[0], stream_, directory) : nullptr) {
    is_one_file_ = true;
    listing.files = {sources[0]};
    DatasetFile& file = files_.emplace_back();
    in_file(one->name(), [&] {
      file.footer = read_footer(*one, kTailSize, decryption_);
      file.input = decrypting(std::move(one), file.footer);
    });
  } else {
    listing = list_files(sources, options, directory);
    if (listing.planned != nullptr) open_planned(listing);
    if (listing.files.empty()) samples_ = open_skeletons({&empty_file(), 1});
    while (listing.planned == nullptr && !listing.files.empty()) {
      open_matching(listing, filter);
      if (listing.table != nullptr) break;
      const std::vector<FileForm> forms = forms_of(files_, forms_of(samples_));
      const size_t dropped =
          std::erase_if(listing.partitions, [&](const auto& key) { return is_stored(key, forms); });
      // A stored column need not agree with the folders' names, so these must not prune.
      if (dropped == 0 || unopened_.empty()) break;
    }
  }
  gpu_buffer_ = first_gpu_buffer(sources);
  is_remote_ = has_remote_file(listing);
  listing_ = std::make_shared<const Listing>(std::move(listing));
  list_groups();
}

void Dataset::keep_indexes() {
  expect_heap_growth(groups().size() * sizeof(IndexCache));
  for (DatasetFile& file : files_)
    file.indexes = std::vector<IndexCache>(file.footer.row_groups.size());
}

void Dataset::open_matching(const Listing& listing, const Filter& filter) {
  const std::unique_ptr<BoundFilter> bound = bind_partitions(listing, filter);
  std::vector<uint32_t> matching;
  unopened_.clear();
  for (uint32_t file = 0; file < listing.files.size(); ++file) {
    (!bound || bound->may_match(constants_of(listing, file)) ? matching : unopened_)
        .push_back(file);
  }
  files_ = open_files(listing, matching, stream_, decryption_);
  samples_ =
      open_files(listing, std::span(unopened_).first(files_.empty() ? 1 : 0), stream_, decryption_);
}

void Dataset::open_planned(const Listing& listing) {
  std::vector<uint32_t> all(listing.files.size());
  std::iota(all.begin(), all.end(), 0);
  files_ = open_files(listing, all, stream_, decryption_);
  samples_ = open_skeletons(listing.planned->forms);
  spares_ = open_skeletons(listing.planned->spare_forms);
  for (DatasetFile& file : files_) {
    if (fingerprint(*file.input, file.footer) != listing.planned->fingerprints[file.index]) {
      throw SourceError("the file has changed since the plan was made", {file.input->name()});
    }
    file.form += static_cast<uint32_t>(samples_.size());
  }
}

void Dataset::list_groups() {
  std::vector<size_t> firsts;
  for (const DatasetFile& file : files_) {
    firsts.push_back(groups_.size());
    int64_t position = 0;
    for (int64_t index = 0; index < std::ssize(file.footer.row_groups); ++index) {
      const int64_t rows = file.footer.row_groups[index].rows;
      groups_.push_back(
          {&file, index, rows, position, file.deleted.count(position, position + rows)});
      position += rows;
    }
  }
  if (listing_->planned == nullptr) return;
  const std::vector<DatasetGroup> all = std::exchange(groups_, {});
  for (const auto& [file, index] : listing_->planned->groups)
    groups_.push_back(all.at(firsts.at(file) + index));
}

std::vector<ConstantColumn> Dataset::constants(uint32_t file) const {
  return constants_of(*listing_, file);
}

Dataset::Choice Dataset::choose(const Filter& filter) const {
  const std::unique_ptr<BoundFilter> bound = bind_partitions(*listing_, filter);
  Choice choice{.forms = forms_of(samples_)};
  for (const DatasetFile& file : files_) {
    choice.matches.push_back(!bound || bound->may_match(constants(file.index)));
    if (choice.matches.back()) add_form(file, choice.forms);
  }
  if (choice.forms.empty()) add_form(files_[0], choice.forms);
  return choice;
}

std::vector<FileForm> Dataset::spare_forms(const Choice& choice) const {
  std::vector<FileForm> forms;
  for (size_t i = 0; i < files_.size(); ++i) {
    if (!choice.matches[i]) add_form(files_[i], forms);
  }
  const std::scoped_lock lock(mutex_);
  if (spares_.empty()) spares_ = open_files(*listing_, unopened_, stream_, decryption_);
  std::ranges::copy(forms_of(spares_), std::back_inserter(forms));
  return forms;
}

std::shared_ptr<const Projection> Dataset::project(const Choice& choice, const ReadOptions& options,
                                                   const WantedColumns& wanted) const {
  constexpr size_t kKeptProjections = 4;
  std::unique_lock lock(mutex_);
  for (const auto& known : projections_) {
    if (known->serves(choice.forms, options, wanted)) return known;
  }
  lock.unlock();

  std::shared_ptr<const Projection> projection;
  try {
    projection = std::make_shared<Projection>(listing_, choice.forms, std::span<FileForm>(),
                                              options, wanted);
  } catch (const std::invalid_argument&) {
    if (listing_->table != nullptr && listing_->table->schema != nullptr) throw;
    const std::vector<FileForm> spares = spare_forms(choice);
    if (spares.empty()) throw;
    return std::make_shared<Projection>(listing_, choice.forms, spares, options, wanted);
  }
  lock.lock();
  projections_.push_front(projection);
  if (projections_.size() > kKeptProjections) projections_.pop_back();
  return projection;
}

PlannedFiles Dataset::describe(const Choice& choice, bool with_spares) const {
  PlannedFiles planned{.names = std::vector<std::string>(listing_->files.size()),
                       .fingerprints = std::vector<uint64_t>(listing_->files.size())};
  if (listing_->files.empty()) return planned;
  if (with_spares) planned.spare_forms = skeletons_of(spare_forms(choice));
  const std::span<const DatasetFile> opened = files_.empty() ? samples_ : files_;
  const bool any_match = std::ranges::count(choice.matches, true) != 0;
  bool all_alike = choice.forms.size() == 1;
  for (size_t i = 0; i < opened.size(); ++i) {
    if (any_match ? !choice.matches[i] : i != 0) continue;
    const DatasetFile& file = opened[i];
    planned.names[file.index] = file_name(*listing_, file.index);
    planned.fingerprints[file.index] = fingerprint(*file.input, file.footer);
    all_alike &= file.footer.key_values == choice.forms[0].footer->key_values;
  }
  if (!all_alike) planned.forms = skeletons_of(choice.forms);
  return planned;
}

}  // namespace parquetry
