// Dates and times as ISO 8601 has them, for every value that 64 bits can hold.
#pragma once

#include <cstdint>
#include <string>

namespace parquetry::cli {

/// `count` is in units of 10^-digits seconds since 1970, or since midnight for a time.
void append_timestamp(std::string& out, std::int64_t count, int digits);
void append_time(std::string& out, std::int64_t count, int digits);
void append_date(std::string& out, std::int64_t days);

}  // namespace parquetry::cli
