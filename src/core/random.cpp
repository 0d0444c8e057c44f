#include "kshot/core/random.hpp"

#include <cmath>
#include <numbers>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "core/hash.hpp"

namespace kshot {

Random::Random(int64_t seed, std::string_view purpose, int64_t index)
    : key_(random_bits(random_bits(hash64(purpose), static_cast<uint64_t>(seed)),
                       static_cast<uint64_t>(index))) {}

double Random::normal() {
  const double radius = std::sqrt(-2 * std::log(1 - uniform()));
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

std::vector<int64_t> Random::choose(int64_t count, int64_t population) {
  if (count > population) throw std::invalid_argument("Random::choose: more values asked for than exist");
  std::vector<int64_t> values(population);
  std::iota(values.begin(), values.end(), 0);
  for (int64_t i = 0; i < count; ++i) std::swap(values[i], values[i + below(population - i)]);
  return {values.begin(), values.begin() + count};
}

}  // namespace kshot
