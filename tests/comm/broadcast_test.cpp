#include <gtest/gtest.h>

#include "comm/launch.hpp"
#include "comm/world.hpp"
#include "core/hash.hpp"

namespace kshot {
namespace {

// test_launch.py starts this on two ranks.
TEST(World, BroadcastsMoreBytesThanAnIntCanCount) {
  if (launched_tasks() == 1) GTEST_SKIP() << "it needs several ranks";
  World::run([](const World& world) {
    constexpr size_t size = (size_t{1} << 31U) + 5;
    std::string text(world.is_root() ? size : 0, 'a');
    for (size_t at = 0; at < text.size(); at += 1000003) text[at] = static_cast<char>(at % 251);
    text = world.broadcast(std::move(text));
    EXPECT_EQ(text.size(), size);
    const std::vector<std::string> hashes = world.gather(digest(text));
    EXPECT_EQ(hashes.front(), hashes.back());
  });
}

}  // namespace
}  // namespace kshot
