#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "store/pack_text.hpp"

namespace kshot {

struct PackTextOptions {
  std::filesystem::path pack;
  std::filesystem::path glove;
  /// Exactly one of these two.
  std::filesystem::path captions;
  std::filesystem::path attributes;
  bool replace = false;
};

void pack_text(const PackTextOptions& options);

/// The captions of images outside a pack, prepared as those of the part that `details` describes were. Throws
/// an InputError if `glove` has other vectors than that part was made from.
ImageTexts prepare_captions(const std::filesystem::path& captions, const std::vector<std::string>& images,
                            const std::filesystem::path& glove, const nlohmann::json& details);

}  // namespace kshot
