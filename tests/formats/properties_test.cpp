#include <gtest/gtest.h>

#include "core/files.hpp"
#include "formats/csv.hpp"
#include "formats/image.hpp"
#include "formats/npy.hpp"
#include "formats/pickle.hpp"
#include "formats/text.hpp"
#include "kshot/core/error.hpp"
#include "kshot/core/random.hpp"

namespace kshot {
namespace {

using namespace std::string_literals;

std::string random_text(Random& random, std::string_view letters) {
  std::string text;
  for (int64_t i = random.below(8); i > 0; --i) text += letters[random.below(std::ssize(letters))];
  return text;
}

std::string quoted_cell(std::string_view cell) {
  std::string text = "\"";
  for (const char letter : cell) text.append(letter == '"' ? 2 : 1, letter);
  return text + '"';
}

TEST(Csv, ReadsBackAnyQuotedCells) {
  const TemporaryFolder folder;
  Random random(0, "csv");
  for (const char separator : {',', ';', '\t'}) {
    std::string text = fmt::format("second{}first\n", separator);
    std::vector<std::vector<std::string>> written;
    for (int row = 0; row < 300; ++row) {
      const auto cell = [&] { return 'x' + random_text(random, "a ,;\t\"\n") + '"'; };
      const auto& cells = written.emplace_back(std::vector{cell(), cell()});
      text += quoted_cell(cells[1]) + separator + quoted_cell(cells[0]) + "\r\n";
    }
    write_file(folder.path() / "table.csv", text);
    const auto rows = read_columns(folder.path() / "table.csv", {{"first"}, {"second"}}).value();
    ASSERT_EQ(rows.size(), written.size());
    for (size_t row = 0; row < rows.size(); ++row) EXPECT_EQ(rows[row].cells, written[row]);
  }
}

TEST(Text, EscapesOnlyWhatIsNotUtf8) {
  EXPECT_EQ(escaped_to_utf8("é caf\xe9 \xe2\x82"), "é caf\\xe9 \\xe2\\x82");
}

/// Damages the bytes in many ways. Any outcome but a value or an InputError fails the test.
void expect_damage_is_refused(const std::string& whole, const std::function<void(const std::string&)>& read) {
  read(whole);
  Random random(0, "damage");
  int refused = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    std::string bytes = trial % 4 == 0 ? whole.substr(0, random.below(std::ssize(whole)) + 1) : whole;
    bytes[random.below(std::ssize(bytes))] = static_cast<char>(random.below(256));
    try {
      read(bytes);
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 1000);
}

TEST(Damage, Png) {
  RgbImage image(9, 7, 100);
  *image.at(3, 4) = 7;
  EXPECT_EQ(decode_image(encode_png(image)).pixels, image.pixels);
  expect_damage_is_refused(encode_png(image), [](const std::string& bytes) { decode_image(bytes); });
}

TEST(Damage, Pickle) {
  // pickle.dumps({"data": numpy.array([[1, 2], [3, 4]], "u1"), "labels": [0, 300]}, 2)
  const std::string whole =
      "\200\002}q\000(X\004\000\000\000dataq\001cnumpy._core.multiarray\012_reconstruct\012q\002cnumpy"
      "\012ndarray\012q\003K\000\205q\004c_codecs\012encode\012q\005X\001\000\000\000bq\006X\006\000\000"
      "\000latin1q\007\206q\010Rq\011\207q\012Rq\013(K\001K\002K\002\206q\014cnumpy\012dtype\012q\015X"
      "\002\000\000\000u1q\016\211\210\207q\017Rq\020(K\003X\001\000\000\000|q\021NNNJ\377\377\377\377"
      "J\377\377\377\377K\000tq\022b\211h\005X\004\000\000\000\001\002\003\004q\023h\007\206q\024Rq\025"
      "tq\026bX\006\000\000\000labelsq\027]q\030(K\000M,\001eu."s;
  expect_damage_is_refused(whole, [](const std::string& bytes) {
    ByteReader input{SharedBytes(bytes)};
    const Pickle pickle(input);
    pickle.root().at("data").integers();
    pickle.root().at("labels").integers();
  });
}

TEST(Damage, Npy) {
  const std::string header = "{'descr': '<i2', 'fortran_order': True, 'shape': (2, 2), }\n";
  const std::string whole =
      fmt::format("{}{:c}{}{}{}", "\x93NUMPY\1\0"s, header.size(), '\0', header, "\1\0\2\0\3\0\4\0"s);
  EXPECT_EQ(parse_npy(SharedBytes(whole)).values<int32_t>(), (std::vector{1, 3, 2, 4}));
  expect_damage_is_refused(whole,
                           [](const std::string& bytes) { parse_npy(SharedBytes(bytes)).values<float>(); });
}

}  // namespace
}  // namespace kshot
