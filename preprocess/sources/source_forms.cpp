#include "preprocess/sources/source_forms.hpp"

#include "formats/archive.hpp"
#include "formats/text.hpp"
#include "kshot/core/error.hpp"

namespace kshot {

constexpr std::string_view word_gaps = "0123456789-_. ";

std::optional<fs::path> Source::entry(std::string_view name) const {
  const auto found = std::ranges::find(
      entries, name, [](const fs::path& path) { return lower_case(path.filename().string()); });
  return found == entries.end() ? std::nullopt : std::optional(*found);
}

std::vector<fs::path> Source::folders() const {
  std::vector<fs::path> folders;
  std::ranges::copy_if(entries, std::back_inserter(folders),
                       [](const fs::path& path) { return fs::is_directory(path); });
  return folders;
}

Source Source::within(const fs::path& other) const { return {other, entries_of(other), options}; }

const FileTree& Source::tree() const {
  if (!scanned) scanned = std::make_shared<const FileTree>(folder);
  return *scanned;
}

std::vector<SourceImage> Source::images() const {
  std::vector<SourceImage> all;
  for (const auto& id : tree().images) all.push_back(image(id));
  return all;
}

std::string extension_of(const fs::path& path) { return lower_case(path.extension().string()); }

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    std::error_code unreadable;
    const bool is_the_new_pack =
        entry.is_directory(unreadable) && fs::exists(entry.path() / ".staging", unreadable);
    if (!is_clutter(entry.path().filename()) && !is_the_new_pack) entries.push_back(entry.path());
  }
  if (error) throw InputError("cannot read {}: {}", folder.string(), error.message());
  std::ranges::sort(entries);
  return entries;
}

std::string split_named(std::string_view name) {
  std::string lower = lower_case(name);
  if (lower.starts_with("meta")) lower.erase(0, lower.find_first_not_of("-_ ", 4));
  if (lower == "train" || lower == "training" || lower == "base") return "train";
  if (lower == "val" || lower == "valid" || lower == "validation") return "val";
  return lower == "test" || lower == "testing" || lower == "novel" ? "test" : "";
}

std::string split_in_name(std::string_view name) {
  for (const auto word : pieces_of(name, word_gaps)) {
    if (!split_named(word).empty()) return split_named(word);
  }
  return "";
}

std::string only_split_in(std::string_view name) {
  const std::string first = split_in_name(name);
  const auto is_another = [&](auto word) { return !split_named(word).empty() && split_named(word) != first; };
  return std::ranges::any_of(pieces_of(name, word_gaps), is_another) ? "" : first;
}

}  // namespace kshot
