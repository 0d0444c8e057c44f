#include "formats/problems.hpp"
#include "formats/text.hpp"
#include "preprocess/sources/class_folders.hpp"
#include "preprocess/sources/source_forms.hpp"

namespace kshot {

/// WebDataset's form: 1.cls has the class of 1.jpg.
bool read_side_files(const Source& source, Dataset& dataset) {
  if (source.is_one_file || source.options.class_level != 0) return false;
  const FileTree& tree = source.tree();
  if (std::ranges::none_of(tree.others, [](const std::string& file) { return file.ends_with(".cls"); }))
    return false;
  const FolderClasses folders(tree.images);
  std::vector<std::string> unlabelled;
  for (const auto& id : tree.images) {
    const fs::path file = fs::path(id).replace_extension(".cls");
    if (!std::ranges::binary_search(tree.others, file.native())) {
      unlabelled.push_back(id);
      continue;
    }
    const std::vector<TextLine> lines = read_lines(source.folder / file);
    if (lines.size() != 1)
      throw InputError("{} has {} lines; it should have one, with the image's class", file.string(),
                       lines.size());
    dataset.add(lines[0].text, folders.of(id).split, source.image(id));
  }
  if (unlabelled.size() == tree.images.size()) return false;
  dataset.note_skipped("images without a .cls file", unlabelled);
  return true;
}

}  // namespace kshot
