#include "preprocess/sources/image_files.hpp"

#include <algorithm>
#include <array>
#include <fstream>

#include "formats/archive.hpp"
#include "formats/text.hpp"
#include "kshot/core/error.hpp"

namespace kshot {
namespace {

bool starts_like_image(const fs::path& path) {
  std::string start(32, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return looks_like_image(start);
}

/// `above` has the folders that led here, which a link must not lead back into.
void add_files(FileTree& tree, const fs::path& folder, const std::string& prefix,
               std::vector<fs::path> above) {
  const fs::path real = fs::canonical(folder);
  if (std::ranges::count(above, real) > 0) return;
  if (above.size() > most_folder_levels)
    throw InputError("{} has folders over {} levels deep", above[0].string(), most_folder_levels);
  above.push_back(real);
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    const fs::path name = entry.path().filename();
    std::string id = prefix + name.native();
    std::error_code broken_link;
    if (is_clutter(name)) {
      tree.clutter.push_back(std::move(id));
    } else if (entry.is_directory(broken_link)) {
      add_files(tree, entry, id + '/', above);
    } else if (has_image_extension(id) || (entry.is_regular_file(broken_link) && starts_like_image(entry))) {
      tree.images.push_back(std::move(id));
    } else {
      tree.others.push_back(std::move(id));
    }
  }
  if (error) throw InputError("cannot read {}: {}", folder.string(), error.message());
  if (fs::is_empty(folder)) tree.empty_folders.push_back(prefix);
}

}  // namespace

FileTree::FileTree(const fs::path& folder) {
  add_files(*this, folder, "", {});
  for (auto* files : {&images, &others, &clutter, &empty_folders}) std::ranges::sort(*files);
}

bool has_image_extension(std::string_view name) {
  constexpr std::array<std::string_view, 16> extensions{"jpg",  "jpeg", "jpe",  "jfif", "png", "bmp",
                                                        "webp", "gif",  "tif",  "tiff", "ppm", "pgm",
                                                        "pnm",  "heic", "avif", "jp2"};
  const size_t dot = name.rfind('.');
  return dot != std::string_view::npos &&
         std::ranges::count(extensions, lower_case(name.substr(dot + 1))) > 0;
}

SourceImage image_file(const fs::path& folder, const std::string& id, int bits) {
  return {id, [bits, path = id.starts_with('/') ? id : folder.native() + '/' + id] {
            return read_image(path, bits);
          }};
}

}  // namespace kshot
