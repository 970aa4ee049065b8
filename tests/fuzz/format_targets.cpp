// The targets for encrypted files and for geometries.
#include "checked_read.hpp"
#include "filter/wkb_box.hpp"
#include "targets.hpp"

namespace parquetry::fuzz {

void fuzz_encrypted(Parts input) {
  Request request(Choices(input.next()), INT64_MAX, "");
  Choices more(input.next());
  const std::string_view bytes = input.next();
  const std::vector<char> file(bytes.begin(), bytes.end());
  request.options.decryption.keys = [](const KeyRequest& /*any*/) { return "0123456789abcdef"; };
  // A filter leads to the indexes.
  const bool filtered = (more.byte() & 1) != 0;
  if (filtered) request.options.filters = {{{"c0", Comparison::kIsNotNull}}};
  try {
    checked_read({source_of(file)}, request);
  } catch (const std::invalid_argument& error) {
    require(filtered, error.what());
  }
}

void fuzz_wkb(Parts input) {
  Choices choices(input.next());
  const auto corner = [&] { return static_cast<double>(static_cast<int8_t>(choices.byte())); };
  const BoundingBox box{corner(), corner(), corner(), corner()};
  const std::string_view bytes = input.next();
  const std::vector<uint8_t> wkb(bytes.begin(), bytes.end());
  for (const bool spherical : {false, true}) {
    const WkbBoxTest some{box, spherical};
    const WkbBoxTest all{{-HUGE_VAL, -HUGE_VAL, HUGE_VAL, HUGE_VAL}, spherical};
    const uint32_t found = some.scan<false>({wkb.data(), wkb.size()});
    const uint32_t everywhere = all.scan<true>({wkb.data(), wkb.size()});
    require((found & WkbBoxTest::kFaults) == (everywhere & WkbBoxTest::kFaults),
            "a fault doesn't depend on the box");
    require(spherical || !some.is_met(found) || all.is_met(everywhere),
            "a geometry that meets a box meets the whole plane");
  }
}

}  // namespace parquetry::fuzz
