#include "kshot/report/evidence.hpp"

#include <algorithm>
#include <set>

#include "kshot/core/error.hpp"
#include "kshot/core/files.hpp"
#include "kshot/core/parallel.hpp"
#include "kshot/core/registry.hpp"
#include "kshot/store/run_folder.hpp"
#include "kshot/store/stored_format.hpp"

namespace kshot {
namespace {

/// In order of name, without hidden entries.
std::set<fs::path> entries_of(const fs::path& folder) {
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

class Gatherer {
 public:
  explicit Gatherer(const ReadHistories& read_histories) : read_histories_(&read_histories) {}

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
  Evidence take() {
    std::erase_if(evidence_.findings, [&](const Finding& finding) {
      return finding.point.run.empty() &&
             swept_.contains({fs::canonical(finding.run), finding.point.evaluation});
    });
    for (Finding& finding : evidence_.findings) {
      if (finding.reference.empty()) finding.reference = evidence_.reference;
    }
    return std::move(evidence_);
  }

 private:
  void add_sweep(const fs::path& folder) {
    SweepIndex index = read_sweep_index(folder);
    auto histories = (*read_histories_)(folder, index);
    add_new(evidence_.axes, index.axes);
    add_new(evidence_.select, index.select);
    if (evidence_.reference.empty()) evidence_.reference = index.reference;
    const fs::path whole_path = fs::canonical(folder);
    for (SweepPoint& point : index.points) {
      swept_.emplace(whole_path / point.run, point.evaluation);
      Finding finding{.run = folder / point.run,
                      .history = histories[point.run],
                      .sweep = whole_path,
                      .reference = index.reference};
      finding.point = std::move(point);
      evidence_.findings.push_back(std::move(finding));
    }
  }

  void add_run(const RunFolder& run) {
    const size_t before = evidence_.findings.size();
    for (const fs::path& file : entries_of(run.evaluations())) {
      if (file.extension() != ".json") continue;
      evidence_.findings.push_back({.point = {.evaluation = file.stem()}, .run = run.path()});
    }
    if (evidence_.findings.size() > before) return;
    evidence_.findings.push_back({.run = run.path(), .history = {"missing", "it has not finished"}});
  }

  const ReadHistories* read_histories_;
  std::set<fs::path> seen_;
  std::set<std::pair<std::string, std::string>> swept_;
  Evidence evidence_;
};

void read_result(Finding& finding) {
  const RunFolder run(finding.run);
  try {
    finding.result =
        finding.point.evaluation.empty() ? run.result() : run.evaluation(finding.point.evaluation);
    if (finding.result) finding.point.seed = finding.result->settings.value("seed", int64_t{0});
  } catch (const DamagedFile& error) {
    finding.history.state = "failed";
    finding.history.cause = error.what();
    finding.is_damaged = true;
  }
}

}  // namespace

void Evidence::set_reference(const std::string& variant) {
  std::set<std::string> variants;
  for (const Finding& finding : findings) variants.insert(finding.point.variant);
  if (!variants.contains(variant)) throw_unknown_name("variant", variant, {variants.begin(), variants.end()});
  reference = variant;
  for (Finding& finding : findings) finding.reference = variant;
}

Evidence gather_evidence(const std::vector<std::string>& folders, const ReadHistories& read_histories) {
  Gatherer gatherer(read_histories);
  for (const auto& folder : folders) {
    if (!fs::is_directory(folder)) throw InputError("cannot read {}: no such folder", folder);
    if (gatherer.add(folder)) continue;
    bool found = false;
    for (const fs::path& entry : entries_of(folder)) found = gatherer.add(entry) || found;
    if (!found) throw InputError("{} holds no sweep and no run", folder);
  }
  Evidence evidence = gatherer.take();
  parallel_for_each(std::ssize(evidence.findings), [&](int64_t at) { read_result(evidence.findings[at]); });
  return evidence;
}

}  // namespace kshot
