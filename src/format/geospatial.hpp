// GEOMETRY and GEOGRAPHY columns as GeoArrow's WKB extension type.
#pragma once

#include <string>
#include <string_view>

#include "format/footer.hpp"

namespace parquetry {

inline constexpr std::string_view kWkbExtension = "geoarrow.wkb";

/// Replaces each CRS of the form "projjson:KEY" by the footer's value for that key, if it has one.
void resolve_crs_keys(Footer& footer);

/// The extension's metadata: a JSON object with the CRS and the edges.
std::string geoarrow_metadata(const Annotation& type);

/// The edges that such metadata gives: "planar" if it gives none.
std::string geoarrow_edges(std::string_view metadata);

/// The CRS in a few words, as a definition in PROJJSON takes kilobytes.
std::string crs_name(const Annotation& type);

}  // namespace parquetry
