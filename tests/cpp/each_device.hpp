// A fixture that runs a test on the CPU and on a GPU.
#pragma once

#include <gtest/gtest.h>

#include <random>

#include "device/device.hpp"
#include "parquetry/error.hpp"

namespace parquetry {

using Bytes = std::vector<uint8_t>;

inline Bytes random_bytes(size_t size, uint32_t seed) {
  std::mt19937_64 random(seed);
  Bytes bytes(size);
  for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(random());
  return bytes;
}

class EachDevice : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    options.device = GetParam();
    try {
      device = open_device(options);
    } catch (const DeviceError& error) {
      GTEST_SKIP() << error.what();
    }
  }

  Bytes downloaded(const uint8_t* start, size_t size) {
    Bytes bytes(size);
    device->download(bytes.data(), start, size);
    return bytes;
  }

  ReadOptions options;
  std::unique_ptr<Device> device;
};

}  // namespace parquetry

#define PQ_ON_EACH_DEVICE(Suite)                                    \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values("cpu", "cuda"), \
                           [](const auto& info) { return std::string(info.param); })
