// One libFuzzer program for all targets. PARQUETRY_FUZZ_TARGET chooses one.
#include <oneapi/tbb/global_control.h>

#include <functional>
#include <map>
#include <random>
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
      {"alp", decoder({kFloat, kDouble}, {kAlp})},
      {"delta_integers", decoder({kInt32, kInt64}, {kDeltaBinaryPacked})},
      {"delta_lengths", decoder({kByteArray}, {kDeltaLengthByteArray})},
      {"delta_prefixes", decoder({kByteArray, kFixedLenByteArray}, {kDeltaByteArray})},
      {"snappy", codec(Codec::kSnappy)},
      {"lz4", codec(Codec::kLz4Raw)},
      {"zstd", codec(Codec::kZstd)},
      {"gzip", codec(Codec::kGzip)},
      {"variant_value", fuzz_variant_value},
      {"variant", fuzz_variant},
      {"read", fuzz_read},
      {"encrypted", fuzz_encrypted},
      {"wkb", fuzz_wkb},
  };
  if (name != nullptr && targets.contains(name)) return targets.at(name);
  std::fputs("PARQUETRY_FUZZ_TARGET must be one of:", stderr);
  for (const auto& each : targets) std::fprintf(stderr, " %s", each.first.c_str());
  std::fputs("\n", stderr);
  std::_Exit(2);
}

const char* const kTargetName = std::getenv("PARQUETRY_FUZZ_TARGET");

/// A few bytes of one part. Each part is as likely as any other, however short it is.
std::string_view pick_bytes(Parts input, std::minstd_rand& random) {
  std::string_view chosen;
  for (int seen = 1; !input.empty(); ++seen) {
    const std::string_view part = input.next();
    if (random() % seen == 0) chosen = part;
  }
  return chosen.empty() ? chosen : chosen.substr(random() % chosen.size(), 1 << random() % 3);
}

}  // namespace
}  // namespace parquetry::fuzz

/// A thread that starts during the last check for leaks holds a buffer of glibc's, before
/// LeakSanitizer knows its stack. parquetry itself never calls that function.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" const char* __lsan_default_suppressions() { return "leak:pthread_getattr_np\n"; }

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

/// A whole file is full of offsets, so most of its changes leave its other bytes in their places.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  using namespace parquetry::fuzz;
  std::minstd_rand random(seed);
  const auto* input = reinterpret_cast<const char*>(data);
  const std::string_view target = kTargetName;
  const bool in_place =
      (target == "read" || target == "encrypted" || target == "variant") && random() % 8 != 0;
  const std::string_view bytes = in_place ? pick_bytes(Parts({input, size}), random) : "";
  if (bytes.empty()) return LLVMFuzzerMutate(data, size, most);
  LLVMFuzzerMutate(data + (bytes.data() - input), bytes.size(), bytes.size());
  return size;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace parquetry::fuzz;
  static const tbb::global_control one_thread(tbb::global_control::max_allowed_parallelism, 1);
  static const Target target = find_target(kTargetName);
  target(Parts({reinterpret_cast<const char*>(data), size}));
  return 0;
}
