// The reader's core: pages of any columns, under a row selection, to Arrow arrays.
#pragma once

#include "pages/page_table.hpp"
#include "table/array.hpp"
#include "wave/leaves.hpp"
#include "wave/report.hpp"

namespace parquetry {

struct WaveRequest {
  const Schema& schema;
  const Leaves& leaves;
  /// Each leaf has as many chunks, and they lie together.
  const PageTable& pages;
  RowSelection selection;
  /// Whether the selection leaves out any row of the chunks.
  bool partial = false;
  /// A bit for each family of pages that takes the level pre-pass.
  uint32_t prepass_mask = 0;
  /// If given, it gets the page counters.
  ReadProfile* profile = nullptr;
};

/// The numbers that decode_wave() asks of its report.
size_t report_size(const Leaves& leaves);

/// One array for each of the schema's fields; work on them may still be queued. Throws PageFault.
HostVector<Array> decode_wave(Device& device, const WaveRequest& request, const Report& report);

}  // namespace parquetry
