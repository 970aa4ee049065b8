// Standard output.
#pragma once

#include <string_view>

namespace parquetry::cli {

bool output_is_terminal();

/// These throw std::system_error if the text can't be written.
void write_text(std::string_view text);
void write_line(std::string_view line);
void flush_output();

}  // namespace parquetry::cli
