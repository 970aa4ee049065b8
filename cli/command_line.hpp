#pragma once

namespace parquetry::cli {

/// The whole `parquetry` command. Returns its exit status.
int run(int argc, const char* const* argv);

}  // namespace parquetry::cli
