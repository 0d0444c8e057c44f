#pragma once

#include <filesystem>

namespace kshot {

/// A folder of pictures for each pair of a colour and a shape, such as "red_ring".
void write_demo_images(const std::filesystem::path& folder);

/// A GloVe file with a vector for each of those colours and shapes.
void write_demo_words(const std::filesystem::path& file);

}  // namespace kshot
