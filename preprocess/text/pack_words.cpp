#include "kshot/preprocess/pack_words.hpp"

#include <regex>

#include "class_names.hpp"
#include "kshot/core/progress.hpp"
#include "kshot/core/random.hpp"
#include "kshot/formats/hdf5.hpp"
#include "kshot/formats/problems.hpp"
#include "kshot/formats/text.hpp"
#include "kshot/formats/unicode.hpp"
#include "kshot/formats/word_vectors.hpp"
#include "kshot/store/pack_update.hpp"
#include "vector_probes.hpp"

namespace kshot {
namespace {

std::set<std::string> spellings_in(const std::vector<PackClass>& classes) {
  std::set<std::string> spellings(common_probes.begin(), common_probes.end());
  for (const auto& entry : without_numbering(classes)) {
    for (const auto& synonym : synonyms_of(entry.name)) {
      for (const auto& word : synonym) {
        spellings.insert({word, folded(word)});
        for (const auto part : pieces_of(word, "-")) spellings.insert({std::string(part), folded(part)});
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
      if (found == file.vectors.end()) found = file.vectors.find(folded(word));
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

/// GloVe has numerals, and "train" too, but their vectors say nothing of such a class.
bool is_only_a_number(const std::string& name) {
  static const std::regex numbered("((train|val|test|class|label)[-_ ]?)?[0-9]+", std::regex::icase);
  // Matching recurses for each letter.
  return name.size() < 100 && std::regex_match(name, numbered);
}

ChosenWords choose_words(const std::string& name, const WordVectors& file) {
  if (is_only_a_number(name))
    return {{}, fmt::format("'{}' is only a number, so its vector is random", name)};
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

struct ClassVectors {
  FloatTable table;
  /// By id: how a vector was made, if not from the whole of the class's first name.
  std::map<std::string, std::string> fallbacks;
  /// The names without a known word.
  std::vector<std::string> unknown;

  bool knows_too_few() const { return std::ssize(unknown) * 5 > table.rows; }
};

/// The COOPERATE paper's rule: the mean of the name's words, or random numbers if none is known.
ClassVectors class_vectors(const std::vector<PackClass>& classes, const WordVectors& file) {
  ClassVectors result{.table = {std::ssize(classes), file.dimensions, {}}};
  const std::vector<PackClass> plain = without_numbering(classes);
  if (plain[0].name != classes[0].name)
    notify(fmt::format("the classes are numbered, so '{}' is read as '{}'", classes[0].name, plain[0].name));
  for (const auto& entry : plain) {
    const ChosenWords chosen = choose_words(entry.name, file);
    if (!chosen.fallback.empty()) result.fallbacks[entry.id] = chosen.fallback;
    if (chosen.words.empty()) {
      result.unknown.push_back(entry.name);
      append_random(entry.id, file.dimensions, result.table.values);
    } else {
      append_mean(chosen.words, file, result.table.values);
    }
  }
  return result;
}

void write_class_vectors(const fs::path& path, const std::vector<PackClass>& classes,
                         const FloatTable& table) {
  Hdf5Writer writer(path);
  writer.write("vectors", table.values, {table.rows, table.columns});
  writer.write_strings("classes", ids_of(classes));
  writer.close();
}

}  // namespace

void pack_words(const PackWordsOptions& options) {
  Pack(options.pack).require_part("images");
  PackUpdate update(options.pack);
  NewPart part{
      .name = "words", .files = {update.staging() / "words.h5"}, .classes = Pack(options.pack).classes()};
  if (!options.names.empty()) rename_classes(part.classes, options.names);
  const WordVectors file = read_word_vectors(options.glove, spellings_in(part.classes));
  const ClassVectors vectors = class_vectors(part.classes, file);
  const auto& [table, fallbacks, unknown] = vectors;
  if (vectors.knows_too_few()) {
    throw InputError(
        "{} knows no word of {} of the {} class names: {}; name the classes in words, with --names "
        "and a file of lines such as 'n01532829 house finch, linnet'",
        options.glove.string(), unknown.size(), part.classes.size(), first_few(unknown, 5));
  }
  write_class_vectors(part.files[0], part.classes, table);
  part.hash = digest(bytes_of(std::span(table.values)));
  part.details = describe_vectors(file, options.glove);
  part.details["fallbacks"] = fallbacks;
  update.commit(part, options.replace);
}

FloatTable prepare_class_vectors(const std::vector<std::string>& names, const fs::path& glove,
                                 const nlohmann::json& details) {
  std::vector<PackClass> classes;
  for (const auto& name : names) classes.push_back({name, name});
  ClassVectors vectors = class_vectors(classes, read_vectors_like(details, glove, spellings_in(classes)));
  if (vectors.knows_too_few()) {
    throw InputError("{} knows no word of the class names {}; name the folders in words", glove.string(),
                     first_few(vectors.unknown, 5));
  }
  for (const auto& [id, how] : vectors.fallbacks) notify(fmt::format("{}: {}", id, how));
  return std::move(vectors.table);
}

}  // namespace kshot
