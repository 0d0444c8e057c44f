#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace kshot {

/// The `counter`th value of the stream `key` (SplitMix64). It is constexpr so that CUDA code can call it.
constexpr uint64_t random_bits(uint64_t key, uint64_t counter) {
  uint64_t bits = key + (counter + 1) * 0x9e3779b97f4a7c15ULL;
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9ULL;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebULL;
  return bits ^ (bits >> 31U);
}

/// A counter-based stream: a pure function of (seed, purpose, index), the same on every platform.
class Random {
 public:
  Random(int64_t seed, std::string_view purpose, int64_t index = 0);

  uint64_t bits() { return random_bits(key_, counter_++); }
  /// Uniform in [0, 1).
  double uniform() { return static_cast<double>(bits() >> 11U) * 0x1p-53; }
  double uniform(double low, double high) { return low + (high - low) * uniform(); }
  double normal();
  /// Uniform in [0, bound).
  int64_t below(int64_t bound) { return static_cast<int64_t>(uniform() * static_cast<double>(bound)); }
  /// `count` distinct values from [0, population), in random order. A longer draw starts with a shorter one.
  std::vector<int64_t> choose(int64_t count, int64_t population);

 private:
  uint64_t key_;
  uint64_t counter_ = 0;
};

}  // namespace kshot
