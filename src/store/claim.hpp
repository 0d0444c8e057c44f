#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

namespace kshot {

/// The right to write to a folder, safe on shared file systems. Claims are numbered: a new one supersedes
/// that of a dead process or of an earlier attempt of the same job. While it is held, the folder has an entry
/// ".claim-N", which must be left alone.
class Claim {
 public:
  /// Creates the folder if need be. Throws an InputError that names the owner if another live process has
  /// it. An owner on another machine shows that it lives by a heartbeat, so this may wait for up to a minute.
  explicit Claim(const std::filesystem::path& folder);
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim();

  /// Call before each write. Throws a Failure if a later claim has superseded this one.
  void check() const;

  /// Who seems to have the folder now, as in "process 12 on node3". It never waits.
  static std::optional<std::string> owner(const std::filesystem::path& folder);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace kshot
