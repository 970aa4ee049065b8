#include "api/keys.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <stdexcept>

#include "format/aes.hpp"

namespace parquetry {
namespace {

std::string parse_key(std::string_view digits) {
  std::string key;
  for (; !digits.empty(); digits.remove_prefix(2)) {
    uint8_t byte = 0;
    const char* start = digits.data();
    if (digits.size() < 2 || std::from_chars(start, start + 2, byte, 16).ptr != start + 2)
      throw std::invalid_argument("a key must be pairs of hexadecimal digits");
    key += static_cast<char>(byte);
  }
  check_key_size(key.size());
  return key;
}

}  // namespace

Keys parse_keys(std::string_view text) {
  std::map<std::string, std::string, std::less<>> keys;
  while (!text.empty()) {
    const std::string_view item = text.substr(0, text.find(','));
    text.remove_prefix(std::min(item.size() + 1, text.size()));
    const size_t sign = item.rfind('=');
    const bool named = sign != std::string_view::npos;
    if (!keys.emplace(item.substr(0, named ? sign : 0),
                      parse_key(item.substr(named ? sign + 1 : 0)))
             .second) {
      throw std::invalid_argument("two keys have the same name, or both have none");
    }
  }
  return [keys](const KeyRequest& request) -> std::optional<std::string> {
    auto found = keys.find(request.metadata.empty() ? request.column : request.metadata);
    if (found == keys.end()) found = keys.find("");
    return found != keys.end() ? std::optional(found->second) : std::nullopt;
  };
}

std::string unwrap_key(std::string_view wrapped, std::string_view key, std::string_view aad) {
  std::string plain(wrapped.size(), '\0');
  if (!decrypt_gcm(key, aad, {reinterpret_cast<const uint8_t*>(wrapped.data()), wrapped.size()},
                   reinterpret_cast<uint8_t*>(plain.data()))) {
    throw std::invalid_argument("the wrapped key fails authentication: the master key is wrong");
  }
  plain.resize(wrapped.size() - kNonceSize - kTagSize);
  return plain;
}

}  // namespace parquetry
