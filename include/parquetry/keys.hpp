#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace parquetry {

/// Which key of an encrypted file is wanted.
struct KeyRequest {
  /// As errors name it.
  std::string_view file;
  /// The Parquet path of the first column that has this key. Empty for the footer's key.
  std::string_view column;
  /// What the writer stored to identify the key. It may be empty.
  std::string_view metadata;
};

/// Gives the 16, 24 or 32 bytes of a key, or nothing if the caller has no such key. A
/// std::runtime_error also means that, and is nested in the error of a read that needs the key.
/// It is called as files are opened, from many threads at once.
using Keys = std::function<std::optional<std::string>(const KeyRequest&)>;

/// What it takes to read encrypted files.
struct Decryption {
  Keys keys;
  /// The identity that each file must have been written with. Needed if the file doesn't store it.
  std::optional<std::string> aad_prefix;
};

}  // namespace parquetry
