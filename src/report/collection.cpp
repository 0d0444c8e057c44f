#include "report/collection.hpp"

#include <algorithm>
#include <set>

#include "core/files.hpp"
#include "core/parallel.hpp"
#include "kshot/core/error.hpp"
#include "kshot/core/registry.hpp"
#include "store/run_folder.hpp"
#include "store/stored_format.hpp"

namespace kshot {
namespace {

/// In order of name, without hidden entries.
std::set<fs::path> sorted_contents(const fs::path& folder) {
  std::set<fs::path> entries;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(folder, absent)) {
    if (!entry.path().filename().string().starts_with('.')) entries.insert(entry.path());
  }
  return entries;
}

template <class T>
void add_new(std::vector<T>& list, const std::vector<T>& more) {
  for (const T& item : more) {
    if (std::ranges::count(list, item) == 0) list.push_back(item);
  }
}

class Collector {
 public:
  explicit Collector(const ReadHistories& read_histories) : read_histories_(&read_histories) {}

  /// False if the folder is neither a sweep nor a run.
  bool add(const fs::path& folder) {
    const RunFolder run(folder);
    const bool is_sweep = is_sweep_folder(folder);
    if (!is_sweep && !fs::exists(run.settings()) && !fs::exists(run.result_file())) return false;
    if (!seen_.insert(fs::canonical(folder)).second) return true;
    if (is_sweep) {
      add_sweep(folder);
    } else {
      add_run(run);
    }
    return true;
  }

  /// A run that is named beside its sweep counts as part of the sweep.
  Collection take() {
    std::erase_if(collection_.entries, [&](const CollectedResult& entry) {
      return entry.point.run.empty() && swept_.contains({fs::canonical(entry.run), entry.point.evaluation});
    });
    for (CollectedResult& entry : collection_.entries) {
      if (entry.reference.empty()) entry.reference = collection_.reference;
    }
    return std::move(collection_);
  }

 private:
  void add_sweep(const fs::path& folder) {
    SweepIndex index = read_sweep_index(folder);
    auto histories = (*read_histories_)(folder, index);
    add_new(collection_.axes, index.axes);
    add_new(collection_.select, index.select);
    if (collection_.reference.empty()) collection_.reference = index.reference;
    const fs::path whole_path = fs::canonical(folder);
    for (SweepPoint& point : index.points) {
      swept_.emplace(whole_path / point.run, point.evaluation);
      CollectedResult entry{.run = folder / point.run,
                            .history = histories[point.run],
                            .sweep = whole_path,
                            .reference = index.reference};
      entry.point = std::move(point);
      collection_.entries.push_back(std::move(entry));
    }
  }

  void add_run(const RunFolder& run) {
    const size_t before = collection_.entries.size();
    for (const fs::path& file : sorted_contents(run.evaluations())) {
      if (file.extension() != ".json") continue;
      collection_.entries.push_back({.point = {.evaluation = file.stem()}, .run = run.path()});
    }
    if (collection_.entries.size() > before) return;
    collection_.entries.push_back({.run = run.path(), .history = {"missing", "it has not finished"}});
  }

  const ReadHistories* read_histories_;
  std::set<fs::path> seen_;
  std::set<std::pair<std::string, std::string>> swept_;
  Collection collection_;
};

void read_result(CollectedResult& entry) {
  const RunFolder run(entry.run);
  try {
    entry.result = entry.point.evaluation.empty() ? run.result() : run.evaluation(entry.point.evaluation);
    if (entry.result) entry.point.seed = entry.result->settings.value("seed", int64_t{0});
  } catch (const DamagedFile& error) {
    entry.history.state = "failed";
    entry.history.cause = error.what();
    entry.is_damaged = true;
  }
}

}  // namespace

void Collection::set_reference(const std::string& variant) {
  std::set<std::string> variants;
  for (const CollectedResult& entry : entries) variants.insert(entry.point.variant);
  if (!variants.contains(variant)) throw_unknown_name("variant", variant, {variants.begin(), variants.end()});
  reference = variant;
  for (CollectedResult& entry : entries) entry.reference = variant;
}

Collection collect_results(const std::vector<std::string>& folders, const ReadHistories& read_histories) {
  Collector collector(read_histories);
  for (const auto& folder : folders) {
    if (!fs::is_directory(folder)) throw InputError("cannot read {}: no such folder", folder);
    if (collector.add(folder)) continue;
    bool found = false;
    for (const fs::path& entry : sorted_contents(folder)) found = collector.add(entry) || found;
    if (!found) throw InputError("{} holds no sweep and no run", folder);
  }
  Collection collection = collector.take();
  parallel_for_each(std::ssize(collection.entries), [&](int64_t at) { read_result(collection.entries[at]); });
  return collection;
}

}  // namespace kshot
