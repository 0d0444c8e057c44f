#pragma once

#include <filesystem>
#include <memory>

namespace kshot {

/// The right to write to a folder, safe on shared file systems. Claims are numbered: a new one supersedes
/// that of a dead process or of an earlier attempt of the same job.
class Claim {
 public:
  /// Throws an InputError that names the holder if another live process has the folder.
  explicit Claim(const std::filesystem::path& folder);
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim();

  /// Call before each write. Throws a Failure if a later claim has superseded this one.
  void check() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace kshot
