#include "sweep/site.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>

#include <boost/algorithm/string/trim.hpp>

#include "core/toml.hpp"
#include "formats/text.hpp"
#include "kshot/core/error.hpp"

namespace kshot {
namespace {

using SiteKeys = std::map<std::string, std::function<void(const std::string& name, const toml::node&)>>;

/// A value that goes to sbatch as it stands. TOML reads an unquoted 04:00:00 as a time of day.
std::string word_in(const std::string& name, const toml::node& node) {
  if (const auto* time = node.as_time()) {
    return fmt::format("{}:{:02}:{:02}", time->get().hour, time->get().minute, time->get().second);
  }
  if (node.is_integer()) return std::to_string(node.as_integer()->get());
  const std::string word = boost::trim_copy(node.value_or(std::string()));
  if (!node.is_string() || std::ranges::any_of(word, [](unsigned char letter) { return letter <= ' '; })) {
    throw InputError("{} must be a string without spaces", name);
  }
  return word;
}

/// A list of strings, or one string of several lines.
Strings lines_in(const std::string& name, const toml::node& node) {
  if (node.is_string()) return lines_of(node.as_string()->get());
  if (!node.is_array()) throw InputError("{} must be a list of strings", name);
  Strings lines;
  for (const auto& item : *node.as_array()) {
    for (auto& line : lines_in(name, item)) lines.push_back(std::move(line));
  }
  return lines;
}

void refuse_reserved(const std::string& option) {
  constexpr std::array<std::string_view, 21> ours{
      "--array",         "-a",      "--job-name",   "-J",       "--output", "-o",
      "--error",         "-e",      "--dependency", "-d",       "--signal", "--open-mode",
      "--wrap",          "--nodes", "-N",           "--ntasks", "-n",       "--ntasks-per-node",
      "--cpus-per-task", "-c",      "--wait"};
  if (std::ranges::count(ours, option) > 0) {
    throw InputError("kshot sets sbatch's {} itself; use the site file's own keys", option);
  }
}

/// These hide a rank's GPU from its neighbours, which NCCL can't then reach directly.
void refuse_gpu_binding(const std::string& option) {
  for (const char* name :
       {"--gpus-per-task", "--ntasks-per-gpu", "--gpu-bind", "--tres-bind", "--tres-per-task"}) {
    if (option.starts_with(name) && !option.ends_with("none"))
      throw InputError("kshot gives each rank its GPU; use gpus_per_node and gpus_per_run, not {}", name);
  }
}

/// "--qos high", "--qos='high'" and "#SBATCH --qos=high" all become "--qos=high".
std::string sbatch_option(std::string line) {
  boost::trim(line);
  if (line.starts_with("#SBATCH")) line = boost::trim_copy(line.substr(line.find('H') + 1));
  const bool is_long = line.starts_with("--");
  const std::string name = line.substr(0, is_long ? line.find_first_of("= \t") : 2);
  std::string value = line.substr(name.size());
  boost::trim_left_if(value, [](char letter) { return letter == '=' || letter == ' ' || letter == '\t'; });
  const bool quoted =
      value.size() > 1 && value.front() == value.back() && (value[0] == '"' || value[0] == '\'');
  if (!line.starts_with('-') || (!quoted && value.find(" -") != std::string::npos)) {
    throw InputError("'{}' must be one sbatch option, such as \"--qos=high\"", line);
  }
  refuse_reserved(name);
  if (quoted) value = value.substr(1, value.size() - 2);
  // Otherwise a run could hold a GPU and train on the CPU.
  if (name == "--gpus" || name == "-G" || name == "--gpus-per-node" ||
      (name == "--gres" && (value.starts_with("gpu") || value.find(",gpu") != std::string::npos))) {
    throw InputError("ask for GPUs with gpus_per_node and gpu_type, not with {}", name);
  }
  return name + (is_long && !value.empty() ? "=" : "") + value;
}

/// Slurm's forms: M, M:S, H:M:S, D-H, D-H:M and D-H:M:S.
int64_t seconds_in(const std::string& time) {
  static const std::map<std::string, std::vector<int64_t>> units{{"", {60}},
                                                                 {":", {60, 1}},
                                                                 {"::", {3600, 60, 1}},
                                                                 {"-", {86400, 3600}},
                                                                 {"-:", {86400, 3600, 60}},
                                                                 {"-::", {86400, 3600, 60, 1}}};
  std::string separators = time;
  std::erase_if(separators, [](unsigned char letter) { return std::isdigit(letter) != 0; });
  const auto fields = pieces_of(time, "-:");
  const auto form = units.find(separators);
  if (form == units.end() || fields.size() != form->second.size() ||
      !std::ranges::all_of(fields, [](auto field) { return number_in<int>(field).has_value(); })) {
    throw InputError(R"(time must be as in "90" (minutes), "4:00:00" or "2-00:00:00", not "{}")", time);
  }
  int64_t seconds = 0;
  for (size_t at = 0; at < fields.size(); ++at) seconds += *number_in<int>(fields[at]) * form->second[at];
  return seconds;
}

SiteKeys keys_of(Site& site) {
  const auto word = [](std::string& field) {
    return [&field](const std::string& name, const toml::node& node) { field = word_in(name, node); };
  };
  const auto count = [](int& field, int least) {
    return [&field, least](const std::string& name, const toml::node& node) {
      constexpr int most = 40'000;
      field = node.is_number() ? node.value_or(-1) : -1;
      if (field < least || field > most)
        throw InputError("{} must be a whole number from {} to {}", name, least, most);
    };
  };
  const auto lines = [](Strings& field) {
    return [&field](const std::string& name, const toml::node& node) { field = lines_in(name, node); };
  };
  const auto options = [](Strings& field) {
    return [&field](const std::string& name, const toml::node& node) {
      for (const auto& line : lines_in(name, node)) field.push_back(sbatch_option(line));
    };
  };
  return {{"partition", word(site.partition)},
          {"account", word(site.account)},
          {"time", word(site.time)},
          {"mem", word(site.mem)},
          {"gpu_type", word(site.gpu_type)},
          {"launcher", word(site.launcher)},
          {"nodes", count(site.nodes, 1)},
          {"gpus_per_node", count(site.gpus_per_node, 0)},
          {"gpus_per_run", count(site.gpus_per_run, 1)},
          {"ranks_per_node", count(site.ranks_per_node, 1)},
          {"cpus_per_task", count(site.cpus_per_task, 1)},
          {"runs_per_gpu", count(site.runs_per_gpu, 1)},
          {"max_running", count(site.max_running, 0)},
          {"max_array_size", count(site.max_array_size, 1)},
          {"warning_seconds", count(site.warning_seconds, 1)},
          {"launcher_options", lines(site.launcher_options)},
          {"setup", lines(site.setup)},
          {"sbatch", options(site.sbatch)},
          {"collect_sbatch", options(site.collect_sbatch)}};
}

void check_gpus(const Site& site) {
  for (const Strings* options : {&site.sbatch, &site.launcher_options})
    std::ranges::for_each(*options, refuse_gpu_binding);
  if (std::ranges::any_of(site.sbatch,
                          [](const std::string& option) { return option.starts_with("--cpus-per-gpu"); }))
    throw InputError(
        "a job that holds several runs sets --cpus-per-task, which excludes --cpus-per-gpu; use "
        "cpus_per_task");
  if (site.gpus_per_run > 0 && site.ranks_per_node != site.gpus_per_node)
    throw InputError("gpus_per_run needs gpus_per_node, with one rank for each GPU");
  if (const int gpus = site.nodes * site.gpus_per_node;
      site.gpus_per_run > 0 && gpus % site.gpus_per_run != 0)
    throw InputError("gpus_per_run must divide the job's {} GPUs, or some would be idle", gpus);
  if (site.runs_per_gpu > 1 && (site.ranks_per_run() > 1 || site.gpus_per_node > site.ranks_per_node))
    throw InputError("runs_per_gpu needs runs of one rank on one GPU: set gpus_per_run = 1");
}

void complete(Site& site) {
  site.launcher = lower_case(site.launcher);
  if (site.launcher != "srun" && site.launcher != "mpirun") {
    throw_unknown_name("launcher", site.launcher, {"srun", "mpirun"});
  }
  if (number_in<int>(site.mem).value_or(0) > 0)
    throw InputError("mem needs a unit, as in \"{0}G\" or \"{0}M\"", site.mem);
  if (site.ranks_per_node == 0) site.ranks_per_node = std::max(1, site.gpus_per_node);
  check_gpus(site);
  constexpr int64_t usual_warning = 120;
  const int64_t limit = site.time_limit_seconds();
  if (site.warning_seconds == 0) site.warning_seconds = static_cast<int>(std::min(usual_warning, limit / 4));
  if (site.warning_seconds >= limit) throw InputError("warning_seconds must be less than the time limit");
}

}  // namespace

int64_t Site::time_limit_seconds() const {
  const bool is_unlimited = time.empty() || lower_case(time) == "unlimited" || lower_case(time) == "infinite";
  const int64_t given = is_unlimited ? 0 : seconds_in(time);
  return given == 0 ? INT64_MAX : std::max<int64_t>(given, 60);
}

JobLayout::JobLayout(const Site& site, int ranks_of_run)
    : ranks(ranks_of_run),
      ranks_per_node(std::gcd(ranks, site.ranks_per_node)),
      nodes(ranks / ranks_per_node),
      runs(site.ranks_per_node / ranks_per_node * site.runs_per_gpu),
      gpus_per_node(site.gpus_per_node) {}

std::vector<int> JobLayout::gpus_of(int run) const {
  std::vector<int> gpus(std::min(ranks_per_node, gpus_per_node));
  for (int i = 0; i < std::ssize(gpus); ++i) gpus[i] = (run * ranks_per_node + i) % gpus_per_node;
  return gpus;
}

Site read_site(const ConfigFile& file) {
  Site site;
  const SiteKeys keys = keys_of(site);
  Strings names;
  for (const auto& key : keys) names.push_back(key.first);
  const toml::table table = parse_toml(file);
  if (table.empty()) throw InputError("{} is empty", file.name);
  for (const auto& [key, node] : table) {
    const std::string name(key.str());
    at_line(file, node, [&] {
      if (!keys.contains(name)) throw_unknown_name("site key", name, names);
      keys.at(name)(name, node);
    });
  }
  try {
    complete(site);
  } catch (const InputError& error) {
    throw InputError("{}: {}", file.name, error.what());
  }
  return site;
}

}  // namespace kshot
