#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

namespace kshot {

/// Scalars for TensorBoard.
class EventFile {
 public:
  /// Starts a new file in the folder, in place of kshot's earlier ones. A TensorBoard that is watching
  /// forgets what those held.
  explicit EventFile(const std::filesystem::path& folder);

  /// `time` is in seconds since 1970.
  void add(int64_t step, double time, const std::map<std::string, double>& scalars) const;

 private:
  std::filesystem::path path_;
};

/// Seconds since 1970.
double wall_time();

}  // namespace kshot
