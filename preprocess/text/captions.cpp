#include "core/progress.hpp"
#include "formats/csv.hpp"
#include "formats/json.hpp"
#include "formats/problems.hpp"
#include "formats/text.hpp"
#include "preprocess/sources/image_files.hpp"
#include "preprocess/text/text_sources.hpp"

namespace kshot {
namespace {

/// A column "id" may only number the rows, so it comes last.
const ColumnNames caption_images = [] {
  ColumnNames names = image_headings;
  names.emplace_back("id");
  return names;
}();
const ColumnNames caption_texts{"text", "caption", "captions", "description", "comment", "sentence"};

Captions captions_in_tree(const fs::path& folder) {
  Captions found;
  const FileTree tree(folder);
  for (const auto& file : tree.others) {
    if (!lower_case(file).ends_with(".txt")) continue;
    for (auto& line : read_lines(folder / file))
      found.captions.push_back({file.substr(0, file.rfind('.')), std::move(line.text), file});
  }
  return found;
}

Captions captions_in_table(const fs::path& path) {
  auto rows = read_columns(path, {caption_images, caption_texts}, notify);
  Captions found{.of_classes = !rows};
  if (!rows) rows = read_columns(path, {class_headings, caption_texts}, notify);
  if (!rows)
    throw InputError("{} has no headings; start it with 'image,text' or 'class,text'", path.string());
  for (auto& row : *rows)
    found.captions.push_back({row.cells[0], std::move(row.cells[1]), fmt::format("line {}", row.line)});
  return found;
}

const nlohmann::json& caption_field(const nlohmann::json& object, const ColumnNames& names) {
  for (const auto name : names) {
    for (auto field = object.begin(); object.is_object() && field != object.end(); ++field) {
      if (lower_case(field.key()) == name) return *field;
    }
  }
  throw InputError("it is not a JSON object with \"{}\"", names[0]);
}

/// `nulls` gets the place if a caption is null, as pandas writes a missing one.
void add_json_captions(const nlohmann::json& object, const std::string& place, Captions& found,
                       std::vector<std::string>& nulls) {
  const nlohmann::json& image = caption_field(object, caption_images);
  if (!image.is_string() && !image.is_number()) throw InputError("its image is not a string or a number");
  const nlohmann::json& texts = caption_field(object, caption_texts);
  for (const auto& text : texts.is_array() ? texts : nlohmann::json::array({texts})) {
    if (text.is_null()) {
      nulls.push_back(place);
      continue;
    }
    if (!text.is_string()) throw InputError("its text is not a string or a list of strings");
    found.captions.push_back(
        {image.is_string() ? image.get<std::string>() : image.dump(), text.get<std::string>(), place});
  }
}

/// An object on each line, or one array of them.
Captions captions_in_json(const fs::path& path) {
  Captions found;
  std::vector<std::string> problems;
  std::vector<std::string> nulls;
  const auto add = [&](const auto& read_object, const std::string& place) {
    try {
      add_json_captions(read_object(), place, found, nulls);
    } catch (const InputError& error) {
      problems.push_back(fmt::format("{}: {}", place, error.what()));
    }
  };
  if (const std::string text = read_text(path); trimmed(text).starts_with('[')) {
    const nlohmann::json whole = reading(path, [&] { return parse_json(text); });
    for (size_t i = 0; i < whole.size(); ++i) add([&] { return whole[i]; }, fmt::format("item {}", i + 1));
  } else {
    for (const auto& line : read_lines(path))
      add([&] { return parse_json(line.text); }, fmt::format("line {}", line.number));
  }
  refuse_problems("cannot read " + path.string(), problems,
                  R"(each line should be like {"image": "cat/1.jpg", "text": "a grey cat"})");
  if (!nulls.empty())
    notify(fmt::format("{} has {} null captions, which are left out: {}", path.string(), nulls.size(),
                       first_few(nulls, 5)));
  return found;
}

}  // namespace

Captions read_captions(const fs::path& path) {
  const bool is_json = lower_case(path.extension().string()).find("json") != std::string::npos;
  const auto read = fs::is_directory(path) ? captions_in_tree
                    : is_json              ? captions_in_json
                                           : captions_in_table;
  Captions found = read(path);
  if (found.captions.empty()) throw InputError("{} has no captions", path.string());
  return found;
}

}  // namespace kshot
