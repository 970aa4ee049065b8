#include "wave/decode_wave.hpp"

#include "index/chain_walk.hpp"
#include "levels/level_passes.hpp"
#include "values/value_passes.hpp"
#include "wave/results.hpp"

namespace parquetry {
namespace {

size_t totals_size(const Leaves& leaves) {
  return TotalsLayout::tallies(leaves.leaves.size()) + leaves.levels.size();
}

class WaveDecoder {
 public:
  WaveDecoder(Device& device, const WaveRequest& request, const Report& report)
      : request_(request), report_(report), run_{device} {
    Wave& wave = run_.wave;
    wave.leaves = run_.keep(DeviceArray<Leaf>(device, request.leaves.leaves));
    wave.levels = run_.keep(DeviceArray<Level>(device, request.leaves.levels));
    wave.chunks = request.pages.chunks.data();
    wave.leaf_count = static_cast<uint32_t>(request.leaves.leaves.size());
    wave.page_count = static_cast<uint32_t>(request.pages.pages.size());
    wave.selection = request.selection;
    wave.partial = request.partial;
    wave.faults = report.faults();
  }

  std::vector<Array> decode() && {
    const std::vector<uint64_t> totals = measure();
    Results results(run_.device, request_.schema, request_.leaves, totals);
    results.attach(run_.wave);
    DeviceArray<uint64_t> counters;
    if (request_.profile != nullptr && request_.profile->detailed) {
      counters = DeviceArray<uint64_t>::zeroed(run_.device, size_t{2} * kFamilies);
      run_.wave.page_counters = counters.data();
    }
    if (demand(Demands::kPlanes) != 0) write_levels(run_);
    decode_values(run_, ListSums(&totals[TotalsLayout::kExtraShares]),
                  totals[TotalsLayout::kHeadBytes]);
    if (request_.leaves.any_shared_levels) check_shared_levels(run_);
    report_.check();
    if (counters.size() != 0) {
      const std::vector<uint64_t> pages = counters.download(run_.device);
      std::copy_n(pages.begin(), kFamilies, request_.profile->pages_by_prepass.begin());
      std::copy_n(pages.begin() + kFamilies, kFamilies, request_.profile->pages_by_page.begin());
    }
    run_.scratch.clear();
    return std::move(results).finish();
  }

 private:
  /// Everything up to the sizes of the results.
  std::vector<uint64_t> measure() {
    Wave& wave = run_.wave;
    const auto demands =
        DeviceArray<uint64_t>::zeroed(run_.device, size_t{Demands::kRows} * wave.page_count + 1);
    const Tiling tiling{{demands.data(), wave.page_count},
                        request_.pages.first_pages.data(),
                        static_cast<uint32_t>(request_.pages.chunks.size() / wave.leaf_count)};
    open_pages(tiling.demands);
    wave.work = run_.allocate<WorkItem>(wave.tile_count);
    launch(run_.device, ListTiles{wave, tiling}, wave.page_count);
    index_streams(wave.streams, stream_roles() * wave.page_count, demands.data(),
                  demand(Demands::kSegments, Demands::kTiles));
    if (run_.lists.any(Decoder::kDeltaPrefixes)) index_suffixes();
    count_levels(run_, request_.leaves, demand(Demands::kTallies, Demands::kPlanes),
                 demand(Demands::kPlanes));
    measure_values(run_);
    launch(run_.device, ReportTotals{wave, tiling, report_.numbers()},
           std::max(wave.leaf_count, kLists + 1));
    return report_.collect(totals_size(request_.leaves));
  }

  void open_pages(const Demands& demands) {
    Wave& wave = run_.wave;
    wave.pages = run_.allocate<Page>(wave.page_count);
    wave.streams = run_.allocate<PageStream>(size_t{stream_roles()} * wave.page_count);
    launch(run_.device,
           OpenPages{wave, request_.pages.pages.data(), request_.pages.decompressed.data(), demands,
                     stream_roles(), least_segment_size(), request_.prepass_mask},
           wave.page_count);
    run_.device.exclusive_sum(demands.values, size_t{Demands::kRows} * wave.page_count + 1);
    launch(run_.device, ReportDemands{demands, report_.numbers()}, Demands::kRows + 1);
    demand_sums_ = report_.collect(Demands::kRows + 1);
    run_.lists = ListSums(&demand_sums_[Demands::kWork]);
    if (run_.lists.total() > std::numeric_limits<int32_t>::max()) {
      throw LimitError("the pages claim more values than one read can hold");
    }
    wave.tile_count = static_cast<uint32_t>(run_.lists.total());
  }

  void index_streams(PageStream* streams, uint32_t count, const uint64_t* first_segments,
                     uint64_t segments) {
    if (segments == 0) return;
    Device& device = run_.device;
    const DeviceArray<uint64_t> tables(device, count + size_t{1});
    ChainWalk walk(device, StreamChains{streams}, count, first_segments, segments, tables.data());
    uint64_t words = 0;
    device.download(&words, tables.data() + count, sizeof(words));
    walk.emit(device, {streams, run_.allocate<uint32_t>(words)});
  }

  void index_suffixes() {
    Wave& wave = run_.wave;
    wave.suffix_streams = run_.allocate<PageStream>(wave.page_count);
    const auto first_segments =
        DeviceArray<uint64_t>::zeroed(run_.device, wave.page_count + size_t{1});
    launch(run_.device, OpenSuffixes{wave, first_segments.data(), least_segment_size()},
           wave.page_count);
    run_.device.exclusive_sum(first_segments.data(), first_segments.size());
    uint64_t segments = 0;
    run_.device.download(&segments, first_segments.data() + wave.page_count, sizeof(segments));
    index_streams(wave.suffix_streams, wave.page_count, first_segments.data(), segments);
  }

  [[nodiscard]] uint32_t stream_roles() const {
    return request_.leaves.any_lists ? 3 : request_.leaves.any_levels ? 2 : 1;
  }

  /// Cutting a stream means walking it twice, so a CPU cuts only what its threads would wait for.
  [[nodiscard]] uint32_t least_segment_size() const {
    constexpr uint64_t kLeast = 64;
    constexpr uint64_t kCpuSegments = 128;
    if (run_.device.id().is_gpu()) return kLeast;
    return static_cast<uint32_t>(
        std::clamp<uint64_t>(request_.pages.bytes / kCpuSegments, kLeast, 1 << 26));
  }

  /// The sum of the rows from `first` up to `end`.
  [[nodiscard]] uint64_t demand(uint32_t first, uint32_t end) const {
    return demand_sums_[end] - demand_sums_[first];
  }
  [[nodiscard]] uint64_t demand(uint32_t row) const { return demand(row, row + 1); }

  const WaveRequest& request_;
  const Report& report_;
  WaveRun run_;
  std::vector<uint64_t> demand_sums_;
};

}  // namespace

size_t report_size(const Leaves& leaves) {
  return std::max<size_t>(Demands::kRows + 1, totals_size(leaves));
}

std::vector<Array> decode_wave(Device& device, const WaveRequest& request, const Report& report) {
  if (request.leaves.leaves.empty()) return {};
  return WaveDecoder(device, request, report).decode();
}

}  // namespace parquetry
