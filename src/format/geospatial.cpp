#include "format/geospatial.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "base/host_memory.hpp"
#include "base/text.hpp"
#include "format/format_names.hpp"
#include "parquetry/error.hpp"

namespace parquetry {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kDefaultCrs = "OGC:CRS84";

/// Empty unless the text is a JSON object.
Json parse_object(std::string_view text) {
  // What the tree of "[[[[..." takes.
  constexpr size_t kHeapPerByte = 80;
  expect_heap_growth(kHeapPerByte * text.size());
  Json parsed = Json::parse(text, nullptr, false);
  return parsed.is_object() ? std::move(parsed) : Json::object();
}

std::string text_at(const Json& object, const char* key, const char* absent) {
  const auto found = object.find(key);
  return found != object.end() && found->is_string() ? found->get<std::string>() : absent;
}

std::string describe_crs(std::string_view crs) {
  constexpr std::string_view kSrid = "srid:";
  const auto quoted = [](std::string_view text) { return Json(as_utf8(text)).dump(); };
  if (crs.empty()) return fmt::format(R"("{}", "crs_type": "authority_code")", kDefaultCrs);
  if (crs.starts_with(kSrid)) return quoted(crs.substr(kSrid.size())) + R"(, "crs_type": "srid")";
  // The parser passes over a byte order mark, and stops at a null.
  const bool is_object =
      crs[0] != '\xEF' && crs.find('\0') == std::string_view::npos && !parse_object(crs).empty();
  return is_object ? fmt::format(R"({}, "crs_type": "projjson")", crs) : quoted(crs);
}

}  // namespace

void resolve_crs_keys(Footer& footer) {
  constexpr std::string_view kPrefix = "projjson:";
  std::map<std::string_view, std::string_view> values;
  size_t bytes = 0;
  for (SchemaNode& node : footer.schema.nodes) {
    std::string_view& crs = node.annotation.crs;
    if (!crs.starts_with(kPrefix)) continue;
    if (values.empty()) values = {footer.key_values.begin(), footer.key_values.end()};
    const auto value = values.find(crs.substr(kPrefix.size()));
    if (value != values.end() && !value->second.empty()) crs = value->second;
    bytes += crs.size();
    if (bytes > kMaxSharedCrsBytes) {
      throw LimitError(fmt::format("the CRSs that the columns refer to take over {} MiB in all",
                                   kMaxSharedCrsBytes >> 20));
    }
  }
}

std::string geoarrow_metadata(const Annotation& type) {
  if (type.crs.size() > kMaxCrsBytes) {
    throw LimitError(
        fmt::format("its CRS has {} bytes, and the limit is {}", type.crs.size(), kMaxCrsBytes));
  }
  std::string metadata = R"({"crs": )" + describe_crs(type.crs);
  if (type.kind == Logical::kGeography) {
    if (type.edges > Edges::kKarney) {
      throw UnsupportedError("its edges' interpolation algorithm is " + name_of(type.edges));
    }
    metadata += fmt::format(R"(, "edges": "{}")", name_of(type.edges));
  }
  return metadata + '}';
}

std::string geoarrow_edges(std::string_view metadata) {
  return text_at(parse_object(metadata), "edges", "planar");
}

std::string crs_name(const Annotation& type) {
  constexpr size_t kLongestName = 200;
  if (type.crs.empty()) return std::string(kDefaultCrs);
  const Json definition = parse_object(type.crs.substr(0, kMaxCrsBytes));
  std::string name(type.crs.substr(0, kLongestName + 1));
  if (!definition.empty()) name = text_at(definition, "name", "PROJJSON");
  if (const auto id = definition.find("id"); id != definition.end() && id->contains("code")) {
    const Json& code = id->at("code");
    name = fmt::format("{}:{}", text_at(*id, "authority", ""),
                       code.is_number() ? code.dump() : text_at(*id, "code", ""));
  }
  return printable(name.size() > kLongestName ? name.substr(0, kLongestName) + "..." : name);
}

}  // namespace parquetry
