#include "io/url.hpp"

#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "io/http_file.hpp"
#include "io/s3.hpp"

namespace parquetry {
namespace {

bool has_scheme(const std::string& path, std::string_view start) {
  return strncasecmp(path.c_str(), start.data(), start.size()) == 0;  // NOLINT(*-data-usage)
}

bool is_s3(const std::string& path) { return has_scheme(path, "s3://"); }

/// A web server has no listing, so each of its URLs is one file.
class WebServer final : public FileSystem {
 public:
  [[nodiscard]] Kind kind(const std::string& /*path*/) const override { return Kind::kFile; }
  [[nodiscard]] std::vector<Entry> list(const std::string& /*folder*/,
                                        int /*levels*/) const override {
    return {};
  }
};

}  // namespace

bool is_url(const std::string& path) {
  return (has_scheme(path, "http://") || has_scheme(path, "https://") || is_s3(path)) &&
         path.find('\0') == std::string::npos && access(path.c_str(), F_OK) != 0;
}

bool is_url(const Source& source) {
  const auto* path = std::get_if<std::filesystem::path>(&source);
  return path != nullptr && is_url(path->native());
}

std::string without_secrets(const std::string& path) {
  if (!is_url(path)) return path;
  const size_t host = path.find("//") + 2;
  const size_t end = std::min(path.find_first_of("/?#", host), path.size());
  const std::string_view authority = std::string_view(path).substr(host, end - host);
  // A password may hold a slash that nobody escaped. What follows its colon is then no port.
  const size_t colon = authority.rfind(':');
  const bool is_cut = colon != authority.npos && authority.find_first_of("@]") == authority.npos &&
                      authority.find_first_not_of("0123456789", colon + 1) != authority.npos;
  const size_t at = is_cut ? path.find('@', end) : path.rfind('@', end);
  const std::string name = at == path.npos ? path : path.substr(0, host) + path.substr(at + 1);
  return is_s3(path) ? name : name.substr(0, name.find_first_of("?#"));
}

RangeSource url_source(const std::string& url) {
  const auto locate = [url] {
    if (!is_s3(url)) return HttpRequest{url};
    // S3 would answer with the bucket's listing.
    if (std::ranges::count(url, '/') == 2) {
      throw HttpError(HttpError::Kind::kOther, "it is a bucket");
    }
    return s3_request(url);
  };
  return http_source(without_secrets(url), {locate});
}

std::unique_ptr<FileSystem> file_system_of(const std::string& path, Directory directory) {
  if (!is_url(path)) return std::make_unique<LocalFileSystem>(std::move(directory));
  if (is_s3(path)) return s3_file_system();
  return std::make_unique<WebServer>();
}

}  // namespace parquetry
