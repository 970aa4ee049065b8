#include <fmt/format.h>

#include <algorithm>

#include "fetch/fetch.hpp"
#include "footer/footer.hpp"
#include "footer/format_names.hpp"
#include "footer/in_blocks.hpp"
#include "footer/naming_file.hpp"
#include "footer/printable.hpp"
#include "pages/early_pages.hpp"
#include "parquetry/parquetry.hpp"
#include "schema/arrow_schema.hpp"
#include "wave/decode_wave.hpp"
#include "wave/schedule_mask.hpp"

namespace parquetry {
namespace {

/// The planned chunks of one file, as one wave.
class FileRead {
 public:
  FileRead(Device& device, const Input& input, const Footer& footer, const Plan& plan,
           const ReadOptions& options)
      : device_(device), input_(input), footer_(footer), plan_(plan), options_(options) {}

  void decode(uint32_t prepass_mask, TableData& table) {
    const Fetch fetch(device_, input_, plan_.chunks);
    const HostArray<WaveChunk> chunks = list_chunks(fetch);
    const RowSelection selection{plan_.first_row, plan_.first_row + plan_.rows};
    const bool partial =
        chunks.size() != 0 && plan_.rows != chunks.end()[-1].first_row + chunks.end()[-1].rows;
    const PageTable pages = load_pages(fetch, {chunks, plan_.chunks}, selection);
    const Layouts& layouts = lay_out();
    try {
      table.columns = decode_wave(device_,
                                  {*layouts.schema, layouts.leaves, pages, selection, partial,
                                   prepass_mask, options_.profile},
                                  layouts.report);
    } catch (const PageFault& fault) {
      refuse(pages, fault);
    }
    table.schema = layouts.schema;
  }

 private:
  /// What is needed only once the pages are found.
  struct Layouts {
    Layouts(Device& device, Schema fields)
        : schema(std::make_shared<const Schema>(std::move(fields))),
          leaves(*schema),
          report(device, report_size(leaves)) {}

    std::shared_ptr<const Schema> schema;
    Leaves leaves;
    Report report;
  };

  /// It is first called when the host would otherwise wait.
  const Layouts& lay_out() {
    if (layouts_ != nullptr) return *layouts_;
    device_.step("schema", [&] {
      layouts_ = std::make_unique<Layouts>(
          device_, to_arrow_schema(footer_, plan_.ranks, options_.int96_unit));
    });
    return *layouts_;
  }

  PageTable load_pages(const Fetch& fetch, const WaveChunks& source,
                       const RowSelection& selection) {
    EarlyPages early(device_, input_, source, selection);
    device_.step("fetch", [&] {
      fetch.run([&](const Arrival& arrival) {
        lay_out();
        return early.take(arrival);
      });
      early.take_rest();
    });
    PageTable pages =
        find_pages(device_, source, selection, [&] { return lay_out().report.faults(); });
    unpack_pages(device_, input_, source, pages, early.hand_over(pages), lay_out().report.faults());
    return pages;
  }

  [[nodiscard]] HostArray<WaveChunk> list_chunks(const Fetch& fetch) const {
    HostArray<WaveChunk> chunks(plan_.chunks.size());
    const size_t groups = plan_.groups.size();
    in_blocks(plan_.columns.size(), divide_up(kChunksPerTask, std::max<size_t>(groups, 1)),
              [&](size_t begin, size_t end) {
                for (size_t leaf = begin; leaf < end; ++leaf)
                  list_leaf(fetch, static_cast<uint32_t>(leaf), chunks);
              });
    return chunks;
  }

  void list_leaf(const Fetch& fetch, uint32_t leaf, std::span<WaveChunk> chunks) const {
    const bool flat = footer_.schema.nodes[node_of(leaf)].repetition_level == 0;
    size_t index = leaf * plan_.groups.size();
    int64_t first_row = 0;
    for (const PlannedGroup& group : plan_.groups) {
      const ChunkRange& range = plan_.chunks[index];
      if (flat && range.entries != group.rows) {
        throw CorruptFileError(
            fmt::format("{}: {}", chunk_name(index), describe(Fault::kRowCount)));
      }
      chunks[index] = {fetch.start(index),
                       static_cast<uint64_t>(range.size),
                       static_cast<uint64_t>(range.entries),
                       first_row,
                       group.rows,
                       leaf,
                       WaveChunk::kNoDictionary,
                       flat,
                       range.codec != Codec::kUncompressed};
      first_row += group.rows;
      ++index;
    }
  }

  [[nodiscard]] uint32_t node_of(size_t leaf) const {
    return footer_.schema.columns[plan_.columns[leaf]];
  }

  [[nodiscard]] std::string column_name(size_t leaf) const {
    return fmt::format("column '{}'", printable(footer_.schema.path(node_of(leaf))));
  }

  [[nodiscard]] std::string chunk_name(size_t chunk) const {
    const size_t groups = plan_.groups.size();
    return fmt::format("row group {}, {}", plan_.groups[chunk % groups].index,
                       column_name(chunk / groups));
  }

  [[noreturn]] void refuse(const PageTable& pages, const PageFault& fault) const {
    const std::vector<uint64_t> first_pages = pages.first_pages.download(device_);
    const auto first =
        std::upper_bound(first_pages.begin(), first_pages.begin() + std::ssize(plan_.chunks),
                         fault.page) -
        1;
    const std::string message =
        fmt::format("{}, page {}: {}", chunk_name(first - first_pages.begin()), fault.page - *first,
                    describe(fault.fault));
    if (fault.fault == Fault::kInt96Range) throw LimitError(message);
    if (fault.fault != Fault::kUnknownEncoding) throw CorruptFileError(message);
    StoredPage page;
    device_.download(&page, pages.pages.data() + fault.page, sizeof(page));
    throw UnsupportedError(fmt::format("{} {}", message, name_of(page.header.encoding)));
  }

  Device& device_;
  const Input& input_;
  const Footer& footer_;
  const Plan& plan_;
  const ReadOptions& options_;
  std::unique_ptr<Layouts> layouts_;
};

}  // namespace

Table read(const Source& source, const ReadOptions& options) {
  const auto* gpu_buffer = std::get_if<GpuBuffer>(&source);
  const std::unique_ptr<Device> device =
      open_device(options, gpu_buffer != nullptr ? gpu_buffer->data : nullptr);
  const uint32_t prepass_mask = resolve_prepass_mask(options, device->id());
  const std::unique_ptr<Input> input = open_input(source, options.stream);
  return naming_file(*input, [&] {
    Footer footer;
    Plan plan;
    auto table = std::make_shared<TableData>();
    device->step("footer", [&] { footer = read_footer(*input); });
    device->step("plan", [&] { plan = plan_read(footer, options); });
    device->step("waits, sums and allocation", [&] {
      FileRead(*device, *input, footer, plan, options).decode(prepass_mask, *table);
      device->wait();
    });
    table->rows = plan.rows;
    table->device = device->id();
    return Table(std::move(table));
  });
}

}  // namespace parquetry
