#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "preprocess/image_shards.hpp"
#include "store/pack.hpp"

namespace kshot {

/// The images whose packed pixels are the same. A copy can be its own query's support, or bring a test image
/// into training.
class Copies {
 public:
  Copies(const std::vector<PackClass>& classes, const std::vector<LabelledImage>& images,
         const std::vector<uint64_t>& hashes);

  /// Not counting the first of each group.
  int64_t count() const;
  /// Over 1% of the images, or a tenth of a class. The standard benchmarks have fewer, and stay as they are.
  bool are_too_many() const;
  /// The positions of those that repeat an earlier image of their class, with that image's id.
  std::map<int64_t, std::string> within_classes() const;
  /// The groups that lie in more than one split. Each names one image of a class.
  nlohmann::json across_splits() const;
  /// Throws an InputError that names the files.
  void refuse() const;

 private:
  const PackClass& class_of(int64_t image) const { return classes_[images_[image].label]; }

  const std::vector<PackClass>& classes_;
  const std::vector<LabelledImage>& images_;
  /// Each has two or more positions, in order.
  std::vector<std::vector<int64_t>> groups_;
};

}  // namespace kshot
