#include "store/pack_text.hpp"

#include <nlohmann/json.hpp>

#include "formats/hdf5.hpp"

namespace kshot {

void write_texts(const std::filesystem::path& path, const ImageTexts& texts) {
  Hdf5Writer file(path);
  file.write("vectors", texts.vectors.values, {texts.vectors.rows, texts.vectors.columns});
  file.write_strings("words", texts.words);
  file.write("tokens", texts.tokens);
  file.write("starts", texts.starts);
  file.close();
}

ImageTexts read_texts(const Pack& pack) {
  pack.verify("text");
  const std::filesystem::path path = pack.part_files("text").at(0);
  const NdArray vectors = map_hdf5_array(path, "vectors");
  return {{vectors.shape.at(0), vectors.shape.at(1), vectors.values<float>()},
          read_hdf5_strings(path, "words"),
          map_hdf5_array(path, "tokens").values<int32_t>(),
          map_hdf5_array(path, "starts").values<int64_t>()};
}

bool has_class_level_text(const Pack& pack) { return pack.part_details("text").at("class_level"); }

}  // namespace kshot
