#pragma once

#include <string>
#include <string_view>

#include <nlohmann/json_fwd.hpp>

#include "formats/image.hpp"
#include "store/pack.hpp"

namespace kshot {

/// What `kshot inspect --json` prints.
nlohmann::json pack_summary(const Pack& pack);
/// Lines for people to read.
std::string describe_part(const Pack& pack, std::string_view part);

/// A few images of each class under its split and name, with the boxes of any regions.
RgbImage contact_sheet(const Pack& pack);

}  // namespace kshot
