#pragma once

#include <ATen/ATen.h>
#include <gtest/gtest.h>

namespace kshot {

/// A suite that runs on the CPU, and on a GPU if there is one.
class OnEachDevice : public testing::TestWithParam<c10::DeviceType> {
 protected:
  void SetUp() override {
    if (GetParam() == at::kCUDA && !at::hasCUDA()) GTEST_SKIP() << "no GPU";
    at::globalContext().setDeterministicCuDNN(true);
    at::globalContext().setAllowTF32CuDNN(false);
  }
  static c10::Device device() { return GetParam(); }
};

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a class name.
#define KSHOT_ON_EACH_DEVICE(Suite)                                       \
  class Suite : public OnEachDevice {};                                   \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values(at::kCPU, at::kCUDA), \
                           [](const auto& test) { return c10::DeviceTypeName(test.param, true); })

// NOLINTEND(bugprone-macro-parentheses)

}  // namespace kshot
