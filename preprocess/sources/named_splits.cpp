#include <array>

#include "formats/problems.hpp"
#include "formats/text.hpp"
#include "preprocess/sources/class_index.hpp"
#include "preprocess/sources/splits.hpp"

namespace kshot {
namespace {

/// The other classes train.
struct HeldOutClasses {
  size_t classes;
  std::string_view val;
  std::string_view test;
};

/// Bertinetto et al., 2019.
constexpr HeldOutClasses cifar_fs_classes{
    100,
    "beaver beetle butterfly camel cattle crab crocodile flatfish lamp maple_tree motorcycle otter sea "
    "shark television tractor",
    "baby bed bicycle chimpanzee fox leopard man pickup_truck plain poppy rocket rose snail "
    "sweet_pepper table telephone wardrobe whale woman worm"};

/// Oreshkin et al., 2018: the coarse labels 8, 11, 13 and 16 validate; 0, 7, 12 and 14 test.
constexpr HeldOutClasses fc100_classes{
    100,
    "bear camel cattle chimpanzee crab elephant hamster kangaroo leopard lion lobster mouse rabbit "
    "shrew snail spider squirrel tiger wolf worm",
    "baby beaver bee beetle boy butterfly caterpillar cockroach dolphin fox girl man otter porcupine "
    "possum raccoon seal skunk whale woman"};

/// A random 50/26/25 that keeps together the two classes each of faces, cougars, crocodiles and flamingos.
constexpr HeldOutClasses caltech101_classes{
    101,
    "accordion ant bass beaver brontosaurus buddha ceiling_fan chandelier crab garfield hawksbill ibis "
    "kangaroo ketch mayfly menorah octopus pagoda pizza pyramid snoopy strawberry umbrella watch "
    "water_lilly wrench",
    "anchor barrel bonsai brain butterfly camera cellphone chair cougar_body cougar_face dragonfly "
    "electric_guitar ferry gramophone headphone hedgehog minaret okapi pigeon platypus rhino starfish "
    "tick trilobite windsor_chair"};

const std::map<std::string_view, HeldOutClasses> benchmarks{
    {"cifar-fs", cifar_fs_classes}, {"fc100", fc100_classes}, {"caltech101", caltech101_classes}};

SplitMap benchmark_split(std::string_view name, const HeldOutClasses& held_out,
                         const std::vector<std::string>& ids) {
  SplitMap splits;
  for (const auto& id : ids) splits[id] = "train";
  const ClassIndex index(ids);
  std::vector<std::string> missing;
  for (const auto& [split, names] : {std::pair("val", held_out.val), std::pair("test", held_out.test)}) {
    for (const auto wanted : pieces_of(names)) {
      if (index.contains(wanted)) {
        splits[ids[index.find(wanted)]] = split;
      } else {
        missing.emplace_back(wanted);
      }
    }
  }
  if (ids.size() != held_out.classes || !missing.empty()) {
    throw InputError(
        "--splits {} divides that benchmark's {} classes, but the source has {}{}; use counts or class lists "
        "for other data",
        name, held_out.classes, ids.size(), missing.empty() ? "" : " and lacks " + first_few(missing, 3));
  }
  return splits;
}

/// Hilliard et al., 2018, as in the code of Chen et al., 2019.
SplitMap cub_split(const std::vector<std::string>& ids) {
  constexpr std::array cycle{"train", "val", "train", "test"};
  SplitMap splits;
  for (size_t i = 0; i < ids.size(); ++i) splits[ids[i]] = cycle[i % cycle.size()];
  return splits;
}

}  // namespace

bool is_named_split(std::string_view name) {
  return lower_case(name) == "cub" || benchmarks.contains(lower_case(name));
}

SplitMap named_split(std::string_view name, const std::vector<std::string>& ids) {
  return name == "cub" ? cub_split(ids) : benchmark_split(name, benchmarks.at(name), ids);
}

}  // namespace kshot
