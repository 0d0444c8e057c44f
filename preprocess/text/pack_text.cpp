#include "preprocess/text/pack_text.hpp"

#include "core/progress.hpp"
#include "formats/problems.hpp"
#include "formats/unpacked_path.hpp"
#include "preprocess/sources/image_index.hpp"
#include "preprocess/text/name_words.hpp"
#include "preprocess/text/text_sources.hpp"
#include "preprocess/text/tokens.hpp"
#include "preprocess/text/vector_probes.hpp"
#include "store/pack_update.hpp"

namespace kshot {
namespace {

/// The captions of each of `subjects`, which are images or classes. Says which have none.
CaptionsByImage join_captions(const Captions& found, const std::vector<std::string>& subjects,
                              const fs::path& path) {
  const ImageIndex index(subjects);
  CaptionsByImage joined(subjects.size());
  std::vector<std::string> ambiguous;
  std::set<std::string> strangers;
  for (const auto& caption : found.captions) {
    const std::vector<int64_t> fits = index.find(caption.subject);
    if (fits.empty()) strangers.insert(caption.subject);
    if (fits.size() == 1) joined[fits[0]].push_back(caption.text);
    if (fits.size() > 1)
      ambiguous.push_back(fmt::format("{}: {}", caption.place, index.explain(caption.subject, fits)));
  }
  refuse_problems(path.string() + " is ambiguous", ambiguous, "name each image with its folders");
  const std::string_view kind = found.of_classes ? "classes" : "images";
  const std::string examples = first_few({strangers.begin(), strangers.end()}, 3);
  if (std::ranges::all_of(joined, [](const auto& own) { return own.empty(); })) {
    throw InputError("{} has text for none of the {}: it names {}, and they are named like {}", path.string(),
                     kind, strangers.empty() ? "nothing" : examples, subjects[0]);
  }
  if (!strangers.empty())
    notify(fmt::format("left out the text of {} other {}: {}", strangers.size(), kind, examples));
  return joined;
}

CaptionsByImage captions_of_pack(const Captions& found, const Pack& pack, const fs::path& path) {
  const std::vector<std::string> ids = ids_of(pack.classes());
  if (!found.of_classes) return join_captions(found, pack.image_ids(), path);
  const CaptionsByImage by_class = join_captions(found, ids, path);
  CaptionsByImage captions;
  for (size_t label = 0; label < ids.size(); ++label)
    captions.insert(captions.end(), pack.classes()[label].images, by_class[label]);
  return captions;
}

/// The same words in another order count as the same, and images without text don't count.
bool has_one_text(const PackClass& entry, const ImageTexts& texts) {
  std::set<std::vector<int32_t>> versions;
  int64_t described = 0;
  for (int64_t i = 0; i < entry.images && versions.size() <= 1; ++i) {
    const auto tokens = texts.tokens_of(entry.first_image + i);
    if (tokens.empty()) continue;
    std::vector<int32_t> sorted(tokens.begin(), tokens.end());
    std::ranges::sort(sorted);
    versions.insert(std::move(sorted));
    ++described;
  }
  return described > 1 && versions.size() == 1;
}

int64_t captions_naming(const PackClass& entry, const std::vector<std::string>& synonyms,
                        const CaptionsByImage& captions) {
  const auto spaced = [](const std::string& text) {
    std::string words = fmt::format(" {} ", fmt::join(words_in(text), " "));
    std::ranges::replace(words, '-', ' ');
    return words;
  };
  std::vector<std::string> names;
  std::ranges::transform(synonyms, std::back_inserter(names), spaced);
  const auto own = std::span(captions).subspan(entry.first_image, entry.images);
  return std::ranges::count_if(own | std::views::join, [&](std::string_view caption) {
    const std::string words = spaced(std::string(caption));
    return std::ranges::any_of(
        names, [&](const std::string& name) { return words.find(name) != std::string::npos; });
  });
}

void note_unknown_words(const TokenizedCaptions& tokenized, const fs::path& glove) {
  std::vector<std::string> words;
  int64_t uses = 0;
  for (const auto& [word, count] : tokenized.unknown) {
    words.push_back(word);
    uses += count;
  }
  std::ranges::stable_sort(words, std::greater(),
                           [&](const std::string& word) { return tokenized.unknown.at(word); });
  const int64_t total = uses + std::ssize(tokenized.texts.tokens);
  const std::string lack = fmt::format("{} has no vector for {} of the text's {} words ({})", glove.string(),
                                       uses, total, first_few(words, 5));
  if (total == 0) throw InputError("the text has no words");
  if (2 * uses > total)
    throw InputError("{}; use vectors of the text's language, with a larger vocabulary", lack);
  if (uses > 0) notify(lack + ", which are left out");
}

nlohmann::json describe_texts(const Pack& pack, const CaptionsByImage& captions, const ImageTexts& texts) {
  int64_t count = 0;
  int64_t described = 0;
  for (int64_t image = 0; image < pack.image_count(); ++image) {
    count += std::ssize(captions[image]);
    described += texts.tokens_of(image).empty() ? 0 : 1;
  }
  int64_t naming = 0;
  int64_t uniform = 0;
  const auto synonyms = synonyms_of(pack.classes());
  for (size_t label = 0; label < synonyms.size(); ++label) {
    const PackClass& entry = pack.classes()[label];
    naming += captions_naming(entry, synonyms[label], captions);
    uniform += has_one_text(entry, texts) ? 1 : 0;
  }
  return {{"captions", count},
          {"images_with_text", described},
          {"captions_naming_their_class", naming},
          {"classes_with_one_text", uniform},
          {"vocabulary", texts.vectors.rows - 1}};
}

}  // namespace

void pack_text(const PackTextOptions& options) {
  if (options.captions.empty() == options.attributes.empty())
    throw InputError("give either --captions or --attributes");
  Pack(options.pack).require_part("images");
  PackUpdate update(options.pack);
  const Pack pack(options.pack);
  const fs::path& path = options.captions.empty() ? options.attributes : options.captions;
  const auto read = options.captions.empty() ? read_attributes : read_captions;
  const Captions found = read(UnpackedPath(path, update.staging()).path());
  const CaptionsByImage captions = captions_of_pack(found, pack, path);
  const WordVectors file = read_word_vectors(options.glove, vocabulary_of(captions));
  const TokenizedCaptions tokenized = tokenize(captions, file);
  note_unknown_words(tokenized, options.glove);

  NewPart part{.name = "text",
               .files = {update.staging() / "text.h5"},
               .details = describe_vectors(file, options.glove)};
  part.details.update(describe_texts(pack, captions, tokenized.texts));
  part.details["class_level"] = found.of_classes || part.details["classes_with_one_text"] > 0;
  write_texts(part.files[0], tokenized.texts);
  update.commit(part, options.replace);
}

ImageTexts prepare_captions(const fs::path& captions, const std::vector<std::string>& images,
                            const fs::path& glove, const nlohmann::json& details) {
  const Captions found = read_captions(UnpackedPath(captions).path());
  if (found.of_classes)
    throw InputError("{} describes classes; it needs a column 'image'", captions.string());
  const CaptionsByImage joined = join_captions(found, images, captions);
  TokenizedCaptions tokenized = tokenize(joined, read_vectors_like(details, glove, vocabulary_of(joined)));
  note_unknown_words(tokenized, glove);
  return std::move(tokenized.texts);
}

}  // namespace kshot
