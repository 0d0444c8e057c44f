#include "preprocess/pack_split.hpp"

#include <algorithm>

#include "core/progress.hpp"
#include "formats/problems.hpp"
#include "preprocess/sources/splits.hpp"

namespace kshot {

std::string pack_split(const fs::path& folder, const std::string& splits, int64_t seed,
                       const VersionRequest& request) {
  if (request.name.empty()) throw InputError("--as needs a name for the split");
  Pack(folder).require_part("images");
  PackUpdate update(folder);
  const Pack pack(folder);
  NewPart part = new_version(update, pack, "split", request);

  std::vector<PackClass> classes = pack.classes();
  std::vector<std::string> ids = ids_of(classes);
  std::ranges::sort(ids);
  ChosenSplits chosen = choose_splits(ids, splits, seed);
  std::vector<std::string> left_out;
  for (PackClass& one : classes) {
    one.split = chosen.by_class[one.id];
    if (one.split.empty()) left_out.push_back(one.id);
  }
  if (!left_out.empty())
    notify(fmt::format("{} classes are in no split: {}", left_out.size(), first_few(left_out, 5)));
  write_split(part.files[0], classes);
  part.details["splits"] = chosen.description;
  update.commit(part, request.replace);
  return part.name;
}

}  // namespace kshot
