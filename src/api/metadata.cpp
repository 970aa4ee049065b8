#include "parquetry/metadata.hpp"

#include <exception>

#include <deque>
#include <map>

#include "api/reader_state.hpp"
#include "api/statistics.hpp"
#include "base/errors.hpp"
#include "base/host_memory.hpp"
#include "base/host_threads.hpp"
#include "base/lanes/bits.hpp"
#include "column/export.hpp"
#include "format/arrow_schema.hpp"
#include "format/footer.hpp"
#include "format/format_names.hpp"

namespace parquetry {

/// A column with no Arrow type doesn't keep the rest of the footer from being seen.
struct Metadata::ArrowTypes {
  std::shared_ptr<const Schema> schema;
  std::exception_ptr error;
};

namespace {

/// Every column's path repeats its groups' names, so they can far outgrow the footer.
constexpr size_t kMaxPathBytes = size_t{1} << 30;

std::vector<ColumnMetadata> describe_columns(const SchemaTree& tree) {
  std::vector<ColumnMetadata> columns;
  columns.reserve(tree.columns.size());
  size_t path_bytes = 0;
  for (const SchemaNode& node : tree.nodes) path_bytes += (node.name.size() + 1) * node.columns;
  if (path_bytes > kMaxPathBytes) throw LimitError("the columns' paths take more than 1 GiB");
  expect_heap_growth(path_bytes);
  for (const uint32_t index : tree.columns) {
    const SchemaNode& node = tree.nodes[index];
    const PhysicalType physical = node.physical.value_or(PhysicalType{});
    columns.push_back({tree.path(index), name_of(physical), name_of(node.annotation),
                       physical == PhysicalType::kFixedLenByteArray ? node.type_length : 0,
                       node.definition_level, node.repetition_level});
  }
  return columns;
}

ChunkMetadata describe_chunk(const Chunk& chunk) {
  expect_heap_growth(sizeof(ChunkMetadata) + 2 * sizeof(std::string) * count_bits(chunk.encodings));
  ChunkMetadata result{.codec = name_of(chunk.codec),
                       .num_values = chunk.num_values,
                       .compressed_size = chunk.compressed_size,
                       .uncompressed_size = chunk.uncompressed_size,
                       .data_page_offset = chunk.data_offset};
  for (uint32_t left = chunk.encodings; left != 0; left &= left - 1) {
    result.encodings.push_back(name_of(static_cast<Encoding>(lowest_bit(left))));
  }
  if (chunk.dictionary_offset != 0) result.dictionary_page_offset = chunk.dictionary_offset;
  return result;
}

/// Adds those of a file's columns that no earlier file has with the same path and type, and gives
/// the place of each.
class ColumnUnion {
 public:
  explicit ColumnUnion(std::vector<ColumnMetadata>& all) : all_(all) {}

  std::vector<size_t> add(std::vector<ColumnMetadata> columns) {
    std::vector<size_t> places;
    std::map<Key, size_t> repeats;
    for (ColumnMetadata& column : columns) {
      const Key key{column.path, column.physical_type, column.logical_type, column.type_length};
      const auto [place, is_new] = places_.try_emplace({key, repeats[key]++}, all_.size());
      if (is_new) all_.push_back(std::move(column));
      places.push_back(place->second);
    }
    return places;
  }

 private:
  using Key = std::tuple<std::string, std::string, std::string, int32_t>;

  std::vector<ColumnMetadata>& all_;
  std::map<std::pair<Key, size_t>, size_t> places_;
};

/// By form, where each of a file's columns lies in `all`. Empty if there is one form.
std::map<uint32_t, std::vector<size_t>> list_columns(const Dataset& dataset,
                                                     std::vector<ColumnMetadata>& all) {
  std::map<uint32_t, std::vector<size_t>> places;
  ColumnUnion known(all);
  for (const DatasetFile& file : dataset.files()) {
    if (places.contains(file.form)) continue;
    auto own = in_file(file.input->name(), [&] { return describe_columns(file.footer.schema); });
    if (dataset.files().front().form == dataset.files().back().form) {
      all = std::move(own);
      break;
    }
    places[file.form] = known.add(std::move(own));
  }
  return places;
}

Metadata describe(const Dataset& dataset) {
  const Footer& first =
      dataset.files().empty() ? *dataset.choose({}).forms[0].footer : dataset.files()[0].footer;
  Metadata result{.created_by = std::string(first.created_by),
                  .key_values = {first.key_values.begin(), first.key_values.end()}};
  const auto places = list_columns(dataset, result.columns);

  auto types = std::make_shared<Metadata::ArrowTypes>();
  std::shared_ptr<const Projection> projection;
  try {
    projection = dataset.project(dataset.choose({}), {}, {});
    types->schema = projection->schema();
  } catch (const ParquetError&) {
    types->error = std::current_exception();
  }
  result.arrow_types = types;

  std::deque<FooterStatistics> statistics;
  for (const DatasetFile& file : dataset.files()) {
    result.files.push_back({file.input->name()});
    statistics.emplace_back(file.footer);
    if (types->error) continue;
    for (const Field& field : projection->stored(file.form).fields) statistics.back().add(field);
  }
  const std::span<const DatasetGroup> groups = dataset.groups();
  const auto file_of = [&](const DatasetGroup& group) {
    return group.file - dataset.files().data();
  };
  for (const DatasetGroup& group : groups) {
    result.files[file_of(group)].num_rows += group.live_rows();
    ++result.files[file_of(group)].num_row_groups;
  }

  result.row_groups.resize(groups.size());
  in_blocks(groups.size(), kChunksPerTask / (result.columns.size() + 1) + 1,
            [&](size_t begin, size_t end) {
              for (size_t i = begin; i < end; ++i) {
                const DatasetGroup& group = groups[i];
                const std::span<const Chunk> chunks =
                    group.file->footer.row_groups[group.index].chunks;
                expect_heap_growth(sizeof(ChunkMetadata) * (result.columns.size() - chunks.size()));
                result.row_groups[i] = {group.live_rows(),
                                        std::vector<ChunkMetadata>(result.columns.size())};
                for (uint32_t column = 0; column < chunks.size(); ++column) {
                  ChunkMetadata& chunk =
                      result.row_groups[i]
                          .chunks[places.empty() ? column : places.at(group.file->form)[column]];
                  chunk = describe_chunk(chunks[column]);
                  chunk.statistics = statistics[file_of(group)].of({&group.index, 1}, column);
                }
              }
            });
  return result;
}

}  // namespace

void Metadata::export_schema(ArrowSchema* target) const {
  if (!arrow_types) throw std::invalid_argument("this Metadata did not come from metadata()");
  if (arrow_types->error) std::rethrow_exception(arrow_types->error);
  in_file("<schema>", [&] { parquetry::export_schema(*arrow_types->schema, target); });
}

Metadata Reader::metadata() const {
  return locating([&] { return state_->location; },
                  [&] {
                    Metadata result = describe(*state_->dataset);
                    result.num_rows = num_rows();
                    return result;
                  });
}

Metadata metadata(const Source& source) { return Reader(source).metadata(); }

Metadata metadata(const Sources& sources) { return Reader(sources).metadata(); }

}  // namespace parquetry
