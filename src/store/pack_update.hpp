#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "store/claim.hpp"
#include "store/pack.hpp"

namespace kshot {

struct NewPart {
  std::string name;
  /// Finished files on the pack's file system. They are moved into the pack, and keep their names.
  std::vector<std::filesystem::path> files;
  /// Identifies the contents. If empty, the files' checksums do.
  std::string hash;
  /// Goes into the manifest, and into no hash.
  nlohmann::json details = nlohmann::json::object();
  /// Left empty, these two stay as they are in the pack.
  std::vector<PackClass> classes;
  nlohmann::json preparation;
};

/// The sole right to change a pack, or to make one. Until commit() succeeds the folder stays as it was, even
/// if the process is killed.
class PackUpdate {
 public:
  /// Throws an InputError if the folder holds something else than a pack.
  explicit PackUpdate(std::filesystem::path folder);
  PackUpdate(const PackUpdate&) = delete;
  PackUpdate& operator=(const PackUpdate&) = delete;
  ~PackUpdate();

  /// An empty folder to write the new files in. It goes when this does.
  std::filesystem::path staging() const { return folder_ / ".staging"; }

  /// Throws an InputError if the pack has a version of the part with other contents, unless `replace` is set.
  /// Other images take the remaining parts with them.
  void commit(const NewPart& part, bool replace);

 private:
  void finish_moves() const;

  std::filesystem::path folder_;
  bool made_folder_;
  std::optional<Claim> claim_;
};

}  // namespace kshot
