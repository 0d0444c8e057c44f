#include "sweep/replaced_runs.hpp"

#include <fmt/format.h>

#include "core/files.hpp"
#include "core/progress.hpp"
#include "store/claim.hpp"

namespace kshot {
namespace {

fs::path unused_replaced_folder(const fs::path& sweep) {
  for (int number = 1;; ++number) {
    fs::path path = sweep / fmt::format("replaced-{}", number);
    if (!fs::exists(path)) return path;
  }
}

void require_unused(const fs::path& run) { const Claim claim(run); }

}  // namespace

ReplacedRuns::ReplacedRuns(fs::path sweep)
    : sweep_(std::move(sweep)), path_(unused_replaced_folder(sweep_)) {}

void ReplacedRuns::set_aside(const std::string& id) {
  if (!fs::exists(sweep_ / id)) return;
  require_unused(sweep_ / id);
  fs::create_directories((path_ / id).parent_path());
  fs::rename(sweep_ / id, path_ / id);
  ids_.push_back(id);
}

void ReplacedRuns::keep() const {
  if (!empty()) notify(fmt::format("the earlier runs are kept in {}", path_.string()));
}

void ReplacedRuns::put_back() {
  for (const auto& id : ids_) fs::rename(path_ / id, sweep_ / id);
  discard();
}

void ReplacedRuns::discard() {
  fs::remove_all(path_);
  ids_.clear();
}

}  // namespace kshot
