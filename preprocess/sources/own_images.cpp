#include "kshot/preprocess/own_images.hpp"

#include "image_files.hpp"
#include "kshot/core/error.hpp"
#include "kshot/core/progress.hpp"
#include "kshot/formats/problems.hpp"

namespace kshot {
namespace {

std::vector<fs::path> image_paths(const fs::path& path) {
  if (!fs::is_directory(path)) return {path};
  const FileTree tree(path);
  if (tree.images.empty()) throw InputError("{} has no images", path.string());
  if (!tree.others.empty())
    notify(fmt::format("skipped {} files that are not images: {}", tree.others.size(),
                       first_few(tree.others, 3)));
  std::vector<fs::path> paths;
  for (const auto& name : tree.images) paths.push_back(path / name);
  return paths;
}

}  // namespace

OwnImages::OwnImages(const fs::path& support, const std::vector<fs::path>& queries) {
  const Dataset dataset = read_sources({support}, {scratch.path()});
  for (const auto& note : dataset.notes) notify(note);
  for (const auto& [id, one] : dataset.classes) {
    for (const auto& image : one.images) images.push_back({(support / image.id).string(), image.load});
    support_labels.resize(images.size(), std::ssize(classes));
    classes.push_back(id);
  }
  if (classes.size() < 2)
    throw InputError("{} needs a folder of images for each of two or more classes", support.string());
  for (const auto& query : queries) {
    for (const auto& path : image_paths(query))
      images.push_back({path.string(), [path] { return read_image(path); }});
  }
}

}  // namespace kshot
