#pragma once

#include "parquetry/error.hpp"
#include "parquetry/metadata.hpp"
#include "parquetry/options.hpp"
#include "parquetry/reader.hpp"
#include "parquetry/scan.hpp"
#include "parquetry/source.hpp"
#include "parquetry/table.hpp"
#include "parquetry/table_source.hpp"
#include "parquetry/threads.hpp"

namespace parquetry {

/// Reads Parquet files as one table. The device has finished its work when this returns.
Table read(const Source& source, const ReadOptions& options = {});
Table read(const Sources& sources, const ReadOptions& options = {});

/// Reads the same rows in batches. A source's buffer and options.profile must outlive the Scan.
Scan scan(const Source& source, const ReadOptions& options = {}, const ScanOptions& limits = {});
Scan scan(const Sources& sources, const ReadOptions& options = {}, const ScanOptions& limits = {});

}  // namespace parquetry
