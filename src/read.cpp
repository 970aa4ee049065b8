#include <fmt/format.h>

#include <algorithm>

#include "fetch/fetch.hpp"
#include "footer/footer.hpp"
#include "footer/format_names.hpp"
#include "footer/naming_file.hpp"
#include "footer/printable.hpp"
#include "parquetry/parquetry.hpp"
#include "wave/decode_wave.hpp"
#include "wave/schedule_mask.hpp"

namespace parquetry {
namespace {

/// The planned chunks of one file, as one wave.
class FileRead {
 public:
  FileRead(Device& device, const Input& input, const Footer& footer, const Plan& plan)
      : device_(device), input_(input), footer_(footer), plan_(plan), leaves_(plan.schema) {}

  std::vector<Array> decode(uint32_t prepass_mask, ReadProfile* profile) {
    FetchedChunks fetched;
    device_.step("fetch", [&] { fetched = fetch_chunks(device_, input_, plan_.chunks); });
    const std::vector<WaveChunk> chunks = list_chunks(fetched);
    const RowSelection selection{plan_.first_row, plan_.first_row + plan_.rows};
    const bool partial =
        !chunks.empty() && plan_.rows != chunks.back().first_row + chunks.back().rows;
    const Report report(device_, report_size(leaves_));
    const PageTable pages = [&] {
      PageTable found = find_pages(device_, chunks, plan_.chunks, selection, report.faults());
      unpack_pages(device_, input_, chunks, plan_.chunks, found, report.faults());
      return found;
    }();
    try {
      return decode_wave(device_,
                         {plan_.schema, leaves_, pages, selection, partial, prepass_mask, profile},
                         report);
    } catch (const PageFault& fault) {
      refuse(pages, fault);
    }
  }

 private:
  [[nodiscard]] std::vector<WaveChunk> list_chunks(const FetchedChunks& fetched) const {
    std::vector<WaveChunk> chunks;
    chunks.reserve(plan_.chunks.size());
    for (uint32_t leaf = 0; leaf < leaves_.leaves.size(); ++leaf) {
      const bool flat = leaves_.leaves[leaf].max_repetition == 0;
      int64_t first_row = 0;
      for (const PlannedGroup& group : plan_.groups) {
        const size_t index = chunks.size();
        const ChunkRange& range = plan_.chunks[index];
        if (flat && range.entries != group.rows) {
          throw CorruptFileError(
              fmt::format("{}: {}", chunk_name(index), describe(Fault::kRowCount)));
        }
        chunks.push_back({fetched.starts[index], static_cast<uint64_t>(range.size),
                          static_cast<uint64_t>(range.entries), first_row, group.rows, leaf,
                          WaveChunk::kNoDictionary, flat, range.codec != Codec::kUncompressed});
        first_row += group.rows;
      }
    }
    return chunks;
  }

  [[nodiscard]] std::string column_name(size_t leaf) const {
    const SchemaTree& schema = footer_.schema;
    return fmt::format("column '{}'",
                       printable(schema.path(schema.columns[leaves_.columns[leaf]])));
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
  Leaves leaves_;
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
      table->columns =
          FileRead(*device, *input, footer, plan).decode(prepass_mask, options.profile);
      device->wait();
    });
    table->schema = std::make_shared<const Schema>(std::move(plan.schema));
    table->rows = plan.rows;
    table->device = device->id();
    return Table(std::move(table));
  });
}

}  // namespace parquetry
