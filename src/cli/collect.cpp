#include "cli/collect.hpp"

#include "core/files.hpp"
#include "core/progress.hpp"
#include "formats/text.hpp"
#include "kshot/cli/command.hpp"
#include "kshot/core/error.hpp"
#include "report/formats.hpp"
#include "sweep/run_list.hpp"
#include "sweep/sweep.hpp"

namespace kshot {
namespace {

std::map<std::string, RunHistory> read_histories(const fs::path& sweep, const SweepIndex& index) {
  std::map<std::string, RunHistory> histories;
  for (const SweepRun& run : list_runs(index, sweep)) {
    histories[run.id] = {std::string(name_of(run.status.state)), run.status.cause, run.status.log};
  }
  return histories;
}

/// The format that is named, or else the one that the file's extension names.
const ReportFormat& format_for(const fs::path& file, const std::string& name = "") {
  const std::string extension = file.has_extension() ? file.extension().string().substr(1) : "md";
  return Registry<ReportFormat>::find("format", lower_case(name.empty() ? extension : name));
}

/// Whether it is of a kind that packs, runs and sweeps keep their contents in.
bool may_be_stored_data(const fs::path& file) {
  static const std::set<fs::path> extensions{".h5", ".jsonl", ".safetensors", ".toml"};
  if (file.extension() != ".json") return extensions.contains(file.extension());
  return fs::file_size(file) > 0 && !nlohmann::json::parse(read_file(file), nullptr, false).contains("rows");
}

void check_report_path(const fs::path& file) {
  if (!fs::is_directory(fs::absolute(file).parent_path())) {
    throw InputError("cannot write {}: there is no folder {}", file.string(), file.parent_path().string());
  }
  if (fs::exists(file) && (!fs::is_regular_file(file) || may_be_stored_data(file))) {
    throw InputError("{} is not a report, so it won't be replaced; choose another --out", file.string());
  }
}

void collect(const Arguments& arguments) {
  std::map<fs::path, const ReportFormat*> outputs;
  for (const auto& file : arguments.texts("out")) {
    check_report_path(file);
    outputs[fs::weakly_canonical(file)] = &format_for(file, arguments.text("format"));
  }
  if (outputs.empty()) outputs[{}] = &format_for({}, arguments.text("format"));

  Collection collection = collect_results(arguments.operands, read_histories);
  if (arguments.has("reference")) collection.set_reference(arguments.text("reference"));
  const Report report(collection);
  for (const auto& [file, format] : outputs) {
    if (file.empty()) {
      fmt::print("{}", format->render(report));
    } else {
      write_file(file, format->render(report));
    }
  }
  if (!report.missing.empty()) {
    notify(fmt::format("{} of {} results are missing; 'kshot status' says why", report.missing.size(),
                       collection.entries.size()));
  }
  for (const auto& cause : report.damage) notify(cause);
}

const Registry<Command> collect_command{
    "collect",
    {.summary = "make tables and charts from sweeps and runs",
     .operands = {"DIR..."},
     .options = {{"format", "FORMAT", "md, csv, json, tex or html; by default the extension of --out, or md"},
                 {.name = "out", .value = "FILE", .help = "write here; may be repeated", .repeatable = true},
                 {"reference", "VARIANT", "take differences against this variant"}},
     .run = collect}};

}  // namespace

void publish_report(const fs::path& sweep) {
  const Collection collection = collect_results({sweep}, read_histories);
  const Report report(collection);
  for (const fs::path& file : report_files(sweep)) write_file(file, format_for(file).render(report));
  fmt::print("{}", format_for({}).render(report));
  if (!report.damage.empty()) throw Failure("{}", *report.damage.begin());
}

}  // namespace kshot
