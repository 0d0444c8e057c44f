#include "kshot/preprocess/pack_words.hpp"

#include "class_names.hpp"
#include "kshot/core/progress.hpp"
#include "kshot/core/random.hpp"
#include "kshot/formats/hdf5.hpp"
#include "kshot/formats/problems.hpp"
#include "kshot/formats/text.hpp"
#include "kshot/formats/word_vectors.hpp"
#include "kshot/store/pack_update.hpp"

namespace kshot {
namespace {

std::set<std::string> spellings_in(const std::vector<PackClass>& classes) {
  std::set<std::string> spellings;
  for (const auto& entry : classes) {
    for (const auto& synonym : synonyms_of(entry.name)) {
      for (const auto& word : synonym) {
        spellings.insert({word, lower_case(word)});
        for (const auto part : pieces_of(word, "-")) spellings.insert({std::string(part), lower_case(part)});
      }
    }
  }
  return spellings;
}

/// A synonym's words, sorted by whether the file has them.
struct LookedUpName {
  LookedUpName(const std::vector<std::string>& words, const WordVectors& file) {
    const auto look_up = [&](std::string_view word) {
      auto found = file.vectors.find(word);
      if (found == file.vectors.end()) found = file.vectors.find(lower_case(word));
      if (found != file.vectors.end()) known.push_back(found->first);
      return found != file.vectors.end();
    };
    for (const auto& word : words) {
      if (look_up(word)) continue;
      for (const auto part : pieces_of(word, "-")) {
        if (!look_up(part)) unknown.emplace_back(part);
      }
    }
  }

  std::vector<std::string> known;
  std::vector<std::string> unknown;
};

struct ChosenWords {
  std::vector<std::string> words;
  std::string fallback;
};

ChosenWords choose_words(std::string_view name, const WordVectors& file) {
  std::vector<LookedUpName> synonyms;
  for (const auto& words : synonyms_of(name)) synonyms.emplace_back(words, file);
  const auto is_partly_known = [](const LookedUpName& synonym) { return !synonym.known.empty(); };
  auto chosen = std::ranges::find_if(synonyms, [&](const LookedUpName& synonym) {
    return is_partly_known(synonym) && synonym.unknown.empty();
  });
  if (chosen != synonyms.end() && chosen == synonyms.begin()) return {chosen->known, ""};
  if (chosen == synonyms.end()) chosen = std::ranges::find_if(synonyms, is_partly_known);
  if (chosen == synonyms.end())
    return {{}, fmt::format("no word of '{}' is known, so its vector is random", name)};
  return {chosen->known, fmt::format("'{}' is not known, so it uses '{}'",
                                     fmt::join(synonyms[0].unknown, " "), fmt::join(chosen->known, " "))};
}

void append_mean(const std::vector<std::string>& words, const WordVectors& file, std::vector<float>& values) {
  for (int64_t i = 0; i < file.dimensions; ++i) {
    double sum = 0;
    for (const auto& word : words) sum += file.vectors.at(word)[i];
    values.push_back(static_cast<float>(sum / static_cast<double>(words.size())));
  }
}

void append_random(const std::string& id, int64_t dimensions, std::vector<float>& values) {
  Random random(0, "word vector of " + id);
  for (int64_t i = 0; i < dimensions; ++i) values.push_back(static_cast<float>(random.uniform(-1, 1)));
}

}  // namespace

ClassVectors class_vectors(const std::vector<PackClass>& classes, const fs::path& glove) {
  const WordVectors file = read_word_vectors(glove, spellings_in(classes));
  ClassVectors result{{std::ssize(classes), file.dimensions, {}}, {}};
  std::vector<std::string> unknown;
  for (const auto& entry : classes) {
    const ChosenWords chosen = choose_words(entry.name, file);
    result.fallbacks.push_back(chosen.fallback);
    if (chosen.words.empty()) {
      unknown.push_back(entry.name);
      append_random(entry.id, file.dimensions, result.table.values);
    } else {
      append_mean(chosen.words, file, result.table.values);
    }
  }
  if (unknown.size() * 5 > classes.size()) {
    throw InputError(
        "{} knows no word of {} of the {} class names: {}; name the classes in words, with --names "
        "and a file of lines such as 'n01532829 house finch, linnet'",
        glove.string(), unknown.size(), classes.size(), first_few(unknown, 5));
  }
  return result;
}

void pack_words(const PackWordsOptions& options) {
  Pack(options.pack).require_part("images");
  PackUpdate update(options.pack);
  NewPart part{
      .name = "words", .files = {update.staging() / "words.h5"}, .classes = Pack(options.pack).classes()};
  if (!options.names.empty()) rename_classes(part.classes, options.names);
  const auto [table, fallbacks] = class_vectors(part.classes, options.glove);
  part.details = {{"dimensions", table.columns},
                  {"source", options.glove.filename().string()},
                  {"fallbacks", nlohmann::json::object()}};
  std::vector<std::string> ids;
  for (size_t label = 0; label < fallbacks.size(); ++label) {
    const std::string& id = ids.emplace_back(part.classes[label].id);
    if (!fallbacks[label].empty()) part.details["fallbacks"][id] = fallbacks[label];
  }
  Hdf5Writer writer(part.files[0]);
  writer.write("vectors", table.values, {table.rows, table.columns});
  writer.write_strings("classes", ids);
  writer.close();
  part.hash = digest(bytes_of(std::span(table.values)));
  update.commit(part, options.replace);
}

}  // namespace kshot
