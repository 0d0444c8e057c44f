#include "doctor/doctor.hpp"

#include <cstdio>

#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <ATen/Version.h>
#include <boost/algorithm/string/case_conv.hpp>
#include <torch/version.h>

#include "comm/watchdog.hpp"
#include "core/parallel.hpp"
#include "core/process.hpp"
#include "core/program.hpp"
#include "core/progress.hpp"
#include "kshot/core/error.hpp"
#include "ops/self_check.hpp"
#include "runtime/collective.hpp"
#include "runtime/gpu.hpp"

namespace kshot {
namespace {

constexpr std::string_view failed_status = "FAILED";

std::string report_line(std::string_view status, std::string_view subject, std::string_view detail) {
  return fmt::format("{:<8}{:<18}{}\n", status, subject, detail);
}

/// `check` describes what it saw, or throws.
std::string checked_line(std::string_view subject, const std::function<std::string()>& check) {
  try {
    return report_line("ok", subject, check());
  } catch (const c10::Error& error) {
    return report_line(failed_status, subject, error.msg());
  } catch (const std::exception& error) {
    return report_line(failed_status, subject, error.what());
  }
}

/// Flushed at once, so that if a later check hangs, the earlier ones still show.
bool show(const std::string& line, bool is_printed = true) {
  if (is_printed) fmt::print("{}", line);
  std::fflush(stdout);
  return !line.starts_with(failed_status);
}

std::string check_operators(at::Device device) {
  const std::vector<KernelCheck> checks = check_kernels(device);
  std::vector<std::string> failures;
  for (const KernelCheck& check : checks) {
    if (check.passed()) continue;
    failures.push_back(fmt::format("{} by {:.1e} (limit {:.0e})", check.name, check.error, check.tolerance));
  }
  if (!failures.empty()) {
    throw Failure("differ from their references: {}; kernels=reference avoids them",
                  fmt::join(failures, ", "));
  }
  return fmt::format("{} comparisons with the references agree", checks.size());
}

/// Small whole numbers sum exactly, in any order.
std::string check_sum(const World& world, Collective& collective, at::Device device) {
  const std::string name = boost::to_upper_copy(std::string(collective.name()));
  constexpr int64_t count = 1 << 22;
  const at::Tensor pattern = at::arange(count, at::TensorOptions(device)).remainder(7).to(at::kFloat);
  const at::Tensor expected = pattern * (world.size() * (world.size() + 1) / 2);
  double seconds = 0;
  bool is_wrong = false;
  // The first round sets up the connections, so the second is the one that is timed.
  for (int round = 0; round < 2; ++round) {
    const at::Tensor values = pattern * (world.rank() + 1);
    world.any(false);
    const Stopwatch stopwatch;
    collective.sum(values);
    is_wrong = !values.equal(expected) || is_wrong;
    seconds = stopwatch.seconds();
  }
  if (world.any(is_wrong)) throw Failure("{} gave a wrong sum", name);
  if (world.size() == 1) return fmt::format("{} starts, but with one rank it sends nothing", name);
  return fmt::format("{} summed 16 MiB over {} ranks in {:.1f} ms", name, world.size(), 1e3 * seconds);
}

std::string check_one_rank_nccl() {
  std::string detail;
  activate_gpu(0);
  World::run(
      [&](const World& world) { detail = check_sum(world, *make_nccl_collective(world), {at::kCUDA, 0}); });
  return detail;
}

std::string describe_rank(const World& world, at::Device device) {
  return fmt::format("{}, {} cores, {}; {}", node_name(), world.cores(), device.str(),
                     check_operators(device));
}

}  // namespace

bool check_machine() {
  show(report_line("", "program",
                   fmt::format("kshot {} ({}), libtorch {}, {} CUDA", program_version(), source_hash(),
                               TORCH_VERSION, built_with_cuda() ? "with" : "without")));
  show(report_line("", "cpu", fmt::format("{} cores, {}", available_cores(), at::get_cpu_capability())));
  bool passed = show(checked_line("operators, cpu", [] { return check_operators(at::kCPU); }));

  const std::vector<Gpu> gpus = visible_gpus();
  if (gpus.empty()) {
    show(report_line("skipped", "gpu, NCCL", why_no_gpu()));
    return passed;
  }
  for (int index = 0; index < std::ssize(gpus); ++index) {
    const Gpu& gpu = gpus[index];
    const at::Device device(at::kCUDA, static_cast<at::DeviceIndex>(index));
    show(report_line(
        "", device.str(),
        fmt::format("{}, {} GiB, {} bf16", gpu.name, gpu.memory_bytes >> 30, gpu.has_bf16 ? "with" : "no")));
    passed =
        show(checked_line("operators, " + device.str(), [&] { return check_operators(device); })) && passed;
  }
  return show(checked_line("NCCL", check_one_rank_nccl)) && passed;
}

bool check_ranks(const World& world) {
  const Watchdog watchdog = stall_watchdog(doctor_patience_seconds, [] {
    show(report_line(failed_status, "all-reduce", "it hangs; NCCL_DEBUG=INFO shows more"));
    throw Error(ExitCode::failed, "");
  });
  const at::Device device = select_device(world, "auto");
  at::set_num_threads(world.cores());
  const auto own =
      checked_line(fmt::format("rank {}", world.rank()), [&] { return describe_rank(world, device); });
  bool passed = true;
  for (const std::string& line : world.gather(own)) passed = show(line, world.is_root()) && passed;

  const auto check_all_reduce = [&](at::Device where) {
    const auto check = [&] { return check_sum(world, *make_collective(world, where, "auto"), where); };
    const std::string line = checked_line(where.is_cuda() ? "all-reduce, gpu" : "all-reduce, cpu", check);
    passed = show(line, world.is_root()) && passed;
  };
  check_all_reduce(at::kCPU);
  if (device.is_cuda()) check_all_reduce(device);
  return passed;
}

}  // namespace kshot
