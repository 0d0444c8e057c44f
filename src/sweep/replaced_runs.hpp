#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace kshot {

/// Runs that wait in SWEEP/replaced-N until those that replace them are queued or done. They stay there
/// unless they are put back or discarded, and each move is whole, so no half of a run is ever taken for a
/// result.
class ReplacedRuns {
 public:
  explicit ReplacedRuns(std::filesystem::path sweep);

  bool empty() const { return ids_.empty(); }

  /// `id` is the run's folder, from the sweep's. Throws an InputError if the run is in use.
  void set_aside(const std::string& id);
  /// Says where they are.
  void keep() const;
  void put_back();
  void discard();

 private:
  std::filesystem::path sweep_;
  std::filesystem::path path_;
  std::vector<std::string> ids_;
};

}  // namespace kshot
