// One libFuzzer program for all targets. PARQUETRY_FUZZ_TARGET chooses one.
#include <oneapi/tbb/global_control.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "targets.hpp"

namespace parquetry::fuzz {
namespace {

using Target = std::function<void(Parts)>;

Target decoder(const std::vector<PhysicalType>& types, const std::vector<Encoding>& encodings) {
  return [=](Parts input) { fuzz_decoder(input, types, encodings); };
}

Target codec(Codec which) {
  return [=](Parts input) { fuzz_codec(input, which); };
}

Target find_target(const char* name) {
  using enum PhysicalType;
  using enum Encoding;
  const std::map<std::string, Target> targets{
      {"footer", fuzz_footer},
      {"arrow_schema", fuzz_arrow_schema},
      {"page_headers", fuzz_page_headers},
      {"plain", decoder({kInt32, kInt64, kInt96, kFloat, kDouble, kFixedLenByteArray}, {kPlain})},
      {"plain_strings", decoder({kByteArray}, {kPlain})},
      {"dictionary", decoder({kInt32, kInt64, kInt96, kDouble, kByteArray, kFixedLenByteArray},
                             {kRleDictionary, kPlain})},
      {"booleans", decoder({kBoolean}, {kRle, kPlain, kRleDictionary})},
      {"split", decoder({kInt32, kInt64, kFloat, kDouble, kFixedLenByteArray}, {kByteStreamSplit})},
      {"delta_integers", decoder({kInt32, kInt64}, {kDeltaBinaryPacked})},
      {"delta_lengths", decoder({kByteArray}, {kDeltaLengthByteArray})},
      {"delta_prefixes", decoder({kByteArray, kFixedLenByteArray}, {kDeltaByteArray})},
      {"snappy", codec(Codec::kSnappy)},
      {"lz4", codec(Codec::kLz4Raw)},
      {"zstd", codec(Codec::kZstd)},
      {"gzip", codec(Codec::kGzip)},
      {"read", fuzz_read},
  };
  if (name != nullptr && targets.contains(name)) return targets.at(name);
  std::fputs("PARQUETRY_FUZZ_TARGET must be one of:", stderr);
  for (const auto& each : targets) std::fprintf(stderr, " %s", each.first.c_str());
  std::fputs("\n", stderr);
  std::_Exit(2);
}

}  // namespace
}  // namespace parquetry::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace parquetry::fuzz;
  static const tbb::global_control one_thread(tbb::global_control::max_allowed_parallelism, 1);
  static const Target target = find_target(std::getenv("PARQUETRY_FUZZ_TARGET"));
  target(Parts({reinterpret_cast<const char*>(data), size}));
  return 0;
}
