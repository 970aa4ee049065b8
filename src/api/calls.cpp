#include "api/calls.hpp"

#include <map>
#include <set>

#include "api/reader_state.hpp"
#include "format/chunk_range.hpp"

namespace parquetry {
namespace {

std::set<uint32_t> columns_read(const Plan& plan, uint32_t form) {
  const std::span<const uint32_t> wanted = plan.wanted().columns(form);
  std::set<uint32_t> columns(wanted.begin(), wanted.end());
  if (plan.filter() != nullptr) {
    for (const uint32_t column : plan.tested().columns(form)) columns.insert(column);
  }
  return columns;
}

int64_t stored_bytes(const DatasetGroup& group, const std::set<uint32_t>& columns) {
  return in_file(group.file->input->name(), [&] {
    int64_t bytes = 0;
    for (const uint32_t column : columns)
      bytes += readable_chunk(group.file->footer, group.index, column).size;
    return bytes;
  });
}

}  // namespace

uint64_t fingerprint_of(const Reader& reader) {
  uint64_t all = 0;
  for (const DatasetFile& file : reader.state().dataset->files()) {
    all = all * 31 + fingerprint(*file.input, file.footer);
  }
  return all;
}

void wait_for_stream(Stream stream, const GpuBuffer& buffer) {
  open_device({.device = "cuda", .stream = stream}, buffer.data)->wait();
}

int64_t candidate_rows(const Reader& reader, const ReadOptions& options) {
  const std::shared_ptr<const Plan> plan = reader.state().plan(options);
  int64_t rows = 0;
  for (const PlannedGroup& group : plan->groups()) {
    for (const RowRange& range : group.ranges) rows += range.end - range.begin;
  }
  return rows;
}

std::vector<std::string> repeating_strings(const Reader& reader, const ReadOptions& options) {
  return run_call(reader.state().location, options, [&] {
    const std::shared_ptr<const Plan> plan = reader.state().plan(options);
    std::map<std::string_view, double> bytes_over;
    for (const PlannedGroup& group : plan->groups()) {
      const auto& chunks = group.file->footer.row_groups[group.index].chunks;
      for (const Field& field : plan->wanted().stored(group.file->form).fields) {
        if (!is_text(field) || field.value_of(kExtensionName)) continue;
        bytes_over[field.name] += static_cast<double>(chunks[field.column].uncompressed_size) -
                                  2 * static_cast<double>(group.rows);
      }
    }
    std::vector<std::string> names;
    for (const auto& [name, bytes] : bytes_over) {
      if (bytes < 0) names.emplace_back(name);
    }
    return names;
  });
}

PlanSummary summarize(const Reader& reader, const ReadOptions& options) {
  return run_call(reader.state().location, options, [&] {
    const std::shared_ptr<const Plan> plan = reader.state().plan(options);
    // A column that can't be read is told now, and not by each split.
    std::ignore = plan->wanted().schema();
    PlanSummary summary{.listing = plan->dataset().listing(),
                        .is_one_file = plan->dataset().is_one_file()};
    summary.listing.planned = std::make_shared<const PlannedFiles>(plan->describe());
    std::map<uint32_t, std::set<uint32_t>> columns;
    for (const PlannedGroup& group : plan->groups()) {
      const auto [of_form, is_new] = columns.try_emplace(group.file->form);
      if (is_new) of_form->second = columns_read(*plan, group.file->form);
      summary.rows.push_back(group.live_rows());
      summary.bytes.push_back(stored_bytes(group, of_form->second));
    }
    return summary;
  });
}

std::vector<RowGroupPlace> row_groups_of(const Reader& reader) {
  std::vector<RowGroupPlace> places;
  for (const DatasetGroup& group : reader.state().dataset->groups()) {
    places.push_back({group.file->index, group.index, group.live_rows(),
                      row_group_bytes(group.file->footer.row_groups[group.index])});
  }
  return places;
}

const Listing& listing_of(const Reader& reader) { return reader.state().dataset->listing(); }

}  // namespace parquetry
