#include "cli/demo_data.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/ranges.h>

#include "core/files.hpp"
#include "core/parallel.hpp"
#include "formats/image.hpp"
#include "kshot/core/random.hpp"

namespace kshot {
namespace {

constexpr int64_t demo_side = 16;
constexpr int64_t demo_images_per_class = 30;

struct Colour {
  std::string_view name;
  std::array<double, 3> rgb;
};

constexpr std::array<Colour, 10> colours{{{"red", {220, 40, 40}},
                                          {"orange", {230, 140, 30}},
                                          {"yellow", {225, 220, 50}},
                                          {"green", {50, 180, 60}},
                                          {"cyan", {50, 210, 210}},
                                          {"blue", {50, 80, 220}},
                                          {"purple", {140, 60, 200}},
                                          {"pink", {240, 140, 190}},
                                          {"brown", {130, 85, 45}},
                                          {"white", {225, 225, 225}}}};

struct Shape {
  std::string_view name;
  /// Of a point in the square from -1 to 1.
  bool (*covers)(double x, double y);
};

constexpr std::array<Shape, 5> shapes{
    {{"disc", [](double x, double y) { return std::hypot(x, y) < 1; }},
     {"ring", [](double x, double y) { return std::hypot(x, y) < 1 && std::hypot(x, y) > 0.6; }},
     {"cross", [](double x, double y) { return std::min(std::abs(x), std::abs(y)) < 0.25; }},
     {"triangle", [](double x, double y) { return 2 * std::abs(x) < y + 1; }},
     {"bar", [](double /*x*/, double y) { return std::abs(y) < 0.35; }}}};

/// Its place, size and tint vary so much that one picture says less about a class than the class's name does.
RgbImage draw_picture(const Colour& colour, const Shape& shape, Random& random) {
  const double radius = demo_side * random.uniform(0.3, 0.45);
  const double centre_x = random.uniform(radius, demo_side - radius);
  const double centre_y = random.uniform(radius, demo_side - radius);
  std::array<double, 3> tint = colour.rgb;
  for (double& channel : tint) channel += 35 * random.normal();

  RgbImage image(demo_side, demo_side);
  for (int64_t pixel = 0; pixel < demo_side * demo_side; ++pixel) {
    const auto [row, column] = std::div(pixel, demo_side);
    const double x = (static_cast<double>(column) + 0.5 - centre_x) / radius;
    const double y = (static_cast<double>(row) + 0.5 - centre_y) / radius;
    const bool is_inside = std::max(std::abs(x), std::abs(y)) < 1 && shape.covers(x, y);
    for (size_t channel = 0; channel < tint.size(); ++channel) {
      const double value = (is_inside ? tint[channel] : 50) + 35 * random.normal();
      image.at(row, column)[channel] = static_cast<uint8_t>(std::clamp(value, 0.0, 255.0));
    }
  }
  return image;
}

}  // namespace

void write_demo_images(const fs::path& folder) {
  parallel_for_each(colours.size() * shapes.size(), [&](int64_t label) {
    const Colour& colour = colours[label / shapes.size()];
    const Shape& shape = shapes[label % shapes.size()];
    const fs::path class_folder = folder / fmt::format("{}_{}", colour.name, shape.name);
    fs::create_directories(class_folder);
    Random random(0, "demo", label);
    for (int64_t index = 0; index < demo_images_per_class; ++index) {
      write_file(class_folder / fmt::format("{:02}.png", index),
                 encode_png(draw_picture(colour, shape, random)));
    }
  });
}

// Like colours get like vectors, as they do in GloVe. Each shape has a direction of its own.
void write_demo_words(const fs::path& file) {
  std::string text;
  for (const Colour& colour : colours) {
    std::array<double, 3 + shapes.size()> vector{};
    std::ranges::transform(colour.rgb, vector.begin(), [](double channel) { return (channel - 128) / 32; });
    text += fmt::format("{} {}\n", colour.name, fmt::join(vector, " "));
  }
  for (size_t index = 0; index < shapes.size(); ++index) {
    std::array<double, 3 + shapes.size()> vector{};
    vector[3 + index] = 4;
    text += fmt::format("{} {}\n", shapes[index].name, fmt::join(vector, " "));
  }
  write_file(file, text);
}

}  // namespace kshot
