#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "comm/world.hpp"

namespace kshot {

struct ExportRequest {
  std::filesystem::path run;
  /// Empty for the pack that the run trained on.
  std::string pack;
  std::vector<std::string> overrides;
  std::filesystem::path out;
  bool features = false;
  bool episodes = false;
  bool scores = false;
  bool replace = false;
};

/// Throws an InputError if the request can't work.
void check_request(const ExportRequest& request);

/// The root writes one HDF5 file, laid out as docs/training.md says.
void export_run(const ExportRequest& request, const World& world);

}  // namespace kshot
