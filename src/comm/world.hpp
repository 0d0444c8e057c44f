#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace kshot {

/// A run of consecutive work items.
struct Share {
  int64_t first = 0;
  int64_t count = 0;
};

/// The `part`th of `parts` shares of `total` items. Earlier shares take the remainder.
Share share_of(int64_t total, int part, int parts);

/// About thirty years.
constexpr double no_stall_limit = 1e9;

/// The ranks of this job, and collectives over host memory. A lone process never starts MPI.
class World {
 public:
  /// Runs `work` as this process's rank. If it throws on any rank, every rank ends with that error's exit
  /// code. They also end when no collective has finished for `stall_seconds`.
  static void run(const std::function<void(const World&)>& work, double stall_seconds = no_stall_limit);

  int rank() const { return rank_; }
  int size() const { return size_; }
  /// Among the ranks on this machine.
  int local_rank() const { return local_rank_; }
  int local_size() const { return local_size_; }
  bool is_root() const { return rank_ == 0; }
  /// This rank's part of the cores: all of them if the launcher bound it to its own.
  int cores() const { return cores_; }

  Share share(int64_t total) const { return share_of(total, rank_, size_); }

  /// Whether `flag` is set on any rank.
  bool any(bool flag) const;
  /// Replaces the values with their sum over the ranks.
  void sum(std::span<float> values) const;
  std::string broadcast(std::string text) const;
  /// Each rank's text, in rank order.
  std::vector<std::string> gather(const std::string& text) const;

  /// Runs `step`, which holds no collective, on every rank. If it throws on any, it throws on all, and just
  /// one error carries the message. A MachineFault ends the job without that wait.
  void together(const std::function<void()>& step) const;
  /// The same for a step that only the root takes.
  void on_root(const std::function<void()>& step) const;

 private:
  World();
  void join(int expected_size);

  int rank_ = 0;
  int size_ = 1;
  int local_rank_ = 0;
  int local_size_ = 1;
  int cores_;
};

}  // namespace kshot
