#include "run/checkpoint.hpp"

#include <ATen/ATen.h>

#include "core/files.hpp"
#include "core/hash.hpp"
#include "formats/state_dict.hpp"
#include "nn/weights_file.hpp"
#include "store/stored_format.hpp"

namespace kshot {

namespace {

constexpr StoredFormat checkpoint_format{
    1, "restore it, or train again with --rerun (a finished run's last.safetensors can simply be removed)"};

/// Covers every tensor and all the other metadata.
std::string checksum_of(const Safetensors& contents) {
  std::string summary;
  for (const auto& [name, tensor] : contents.tensors) {
    summary +=
        fmt::format("{} {} {} {}\n", name, tensor.type, fmt::join(tensor.shape, ","), digest(tensor.bytes));
  }
  for (const auto& [name, value] : contents.metadata) {
    if (name != "checksum") summary += fmt::format("{} {}\n", name, value);
  }
  return digest(summary);
}

/// The log's running totals end in their count of steps. Releases up to 0.2.0 had room for one figure before
/// it.
void migrate_log_window(NamedTensors& tensors) {
  const auto found = tensors.find("log.window");
  if (found == tensors.end()) return;
  at::Tensor& window = found->second;
  window = at::cat({window.slice(0, 0, -1), at::zeros({Parameters::total_count + 1 - window.numel()}),
                    window.slice(0, -1)});
}

Checkpoint decode_checkpoint(std::string_view bytes, const fs::path& path) {
  Safetensors contents = checkpoint_format.decode_tensors(bytes, path, "format_version");
  if (contents.metadata["checksum"] != checksum_of(contents))
    checkpoint_format.throw_damaged(path, "it fails its checksum");
  NamedTensors tensors = to_tensors(arrays_of(contents));
  migrate_log_window(tensors);
  return {std::move(tensors), nlohmann::json::parse(contents.metadata["record"]).get<RunRecord>()};
}

}  // namespace

void save_checkpoint(const fs::path& path, const Checkpoint& checkpoint) {
  const RunRecord& record = checkpoint.record;
  Safetensors contents{.metadata = {{"format_version", std::to_string(checkpoint_format.version)},
                                    {"step", std::to_string(record.step)},
                                    {"program_version", record.origin.program_version},
                                    {"source_hash", record.origin.source_hash},
                                    {"pack_hash", record.origin.pack_hash},
                                    {"record", nlohmann::json(record).dump()}}};
  std::vector<at::Tensor> copies;
  for (const auto& [name, tensor] : checkpoint.tensors) {
    const at::Tensor& copy = copies.emplace_back(tensor.detach().cpu().contiguous());
    contents.tensors[name] = {"F32", copy.sizes().vec(),
                              bytes_of(std::span(copy.data_ptr<float>(), copy.numel()))};
  }
  contents.metadata["checksum"] = checksum_of(contents);
  write_file(path, encode_safetensors(contents));
}

Checkpoint read_checkpoint(const fs::path& path) { return decode_checkpoint(MappedFile(path).bytes(), path); }

Checkpoint read_checkpoint(const World& world, const fs::path& path) {
  std::string bytes;
  world.on_root([&] { bytes = read_file(path); });
  bytes = world.broadcast(std::move(bytes));
  Checkpoint checkpoint;
  world.together([&] { checkpoint = decode_checkpoint(bytes, path); });
  return checkpoint;
}

}  // namespace kshot
