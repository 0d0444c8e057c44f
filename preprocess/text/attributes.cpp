#include "formats/text.hpp"
#include "kshot/core/error.hpp"
#include "preprocess/sources/cub_tables.hpp"
#include "preprocess/text/text_sources.hpp"

namespace kshot {
namespace {

/// CUB's archive has attributes.txt two folders above the tables, and images.txt and classes.txt one above.
std::map<int64_t, std::string> names_near(const fs::path& table, std::string_view file) {
  fs::path folder = fs::canonical(table);
  for (int level = 0; level < 3; ++level) {
    folder = folder.parent_path();
    if (fs::exists(folder / file)) return read_numbered_names(folder / file);
  }
  throw InputError("{} needs CUB's {}, beside it or in a folder just above", table.string(), file);
}

/// "has_bill_shape::dagger" reads as "bill shape dagger".
std::map<int64_t, std::string> attribute_phrases(const fs::path& table) {
  auto phrases = names_near(table, "attributes.txt");
  for (auto& [number, name] : phrases) {
    if (lower_case(name).starts_with("has_")) name.erase(0, 4);
  }
  return phrases;
}

/// Rows of image, attribute, presence, certainty and time. Some in CUB's own file have a sixth number.
Captions image_attributes(const fs::path& table) {
  const auto phrases = attribute_phrases(table);
  const auto images = names_near(table, "images.txt");
  std::map<std::string_view, std::map<double, std::string_view>> present;
  read_number_rows(table, 3, 6, [&](const std::vector<double>& row) {
    const std::string& image = numbered_name(images, row[0], "images.txt");
    const std::string& phrase = numbered_name(phrases, row[1], "attributes.txt");
    if (row[2] != 0 && row[2] != 1) throw InputError("its third number is neither 0 nor 1");
    if (row[2] == 1) present[image][row[1]] = phrase;
  });
  Captions found;
  for (const auto& [image, own] : present) {
    found.captions.push_back(
        {std::string(image), fmt::format("{}", fmt::join(own | std::views::values, " ")), "images.txt"});
  }
  return found;
}

/// A row for each class: how often, in percent, people saw each attribute. Those seen half the time count.
Captions class_attributes(const fs::path& table) {
  const auto phrases = attribute_phrases(table);
  const auto classes = names_near(table, "classes.txt");
  Captions found{.of_classes = true};
  read_number_rows(table, phrases.size(), phrases.size(), [&](const std::vector<double>& row) {
    Caption& caption = found.captions.emplace_back();
    caption.subject = numbered_name(classes, static_cast<double>(found.captions.size()), "classes.txt");
    caption.place = "classes.txt";
    auto percent = row.begin();
    for (const auto& [number, phrase] : phrases) {
      if (*percent++ >= 50) caption.text += phrase + ' ';
    }
  });
  if (found.captions.size() != classes.size()) {
    throw InputError("{} has {} rows, but classes.txt has {} classes", table.string(), found.captions.size(),
                     classes.size());
  }
  return found;
}

fs::path attribute_table_in(const fs::path& folder) {
  for (const auto* name : {"image_attribute_labels.txt", "class_attribute_labels_continuous.txt"}) {
    for (const auto* below : {"", "attributes", "CUB_200_2011/attributes"}) {
      if (fs::exists(folder / below / name)) return folder / below / name;
    }
  }
  throw InputError("{} has neither image_attribute_labels.txt nor class_attribute_labels_continuous.txt",
                   folder.string());
}

}  // namespace

Captions read_attributes(const fs::path& path) {
  if (!fs::exists(path)) throw InputError("cannot read {}: there is no such file or folder", path.string());
  const fs::path table = fs::is_directory(path) ? attribute_table_in(path) : path;
  const std::string name = lower_case(table.filename().string());
  if (name.find("image") != std::string::npos) return image_attributes(table);
  if (name.find("class") != std::string::npos) return class_attributes(table);
  throw InputError("{} is not named like image_attribute_labels.txt or class_attribute_labels_continuous.txt",
                   table.string());
}

}  // namespace kshot
