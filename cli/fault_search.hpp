// Finds all faults of a file whose scan has failed. A read tells only of its first, so this decodes
// ever smaller parts: row groups, fields, column chunks and pages.
#pragma once

#include "finding.hpp"
#include "parquetry/error.hpp"
#include "trials.hpp"

namespace parquetry::cli {

using FindingSink = std::function<void(const Finding&)>;

/// Gives `sink` the faults in the file's order. The scan gave `sound_rows` before its `failure`.
void search_faults(const Trials& trials, const std::string& path, std::int64_t sound_rows,
                   const ParquetError& failure, const FindingSink& sink);

}  // namespace parquetry::cli
