#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "report/chart.hpp"

namespace kshot {
namespace {

/// Maps values to pixels, linearly or by their logarithm.
class Scale {
 public:
  Scale(const std::set<double>& values, double start, double end, bool logarithmic = false)
      : logarithmic_(logarithmic),
        low_(warp(*values.begin())),
        high_(warp(*values.rbegin())),
        start_(start),
        end_(end) {
    const double margin = high_ > low_ ? (high_ - low_) / 25 : 1;
    low_ -= margin;
    high_ += margin;
  }

  double operator()(double value) const {
    return start_ + (warp(value) - low_) / (high_ - low_) * (end_ - start_);
  }

  /// Multiples of 1, 2 or 5 times a power of ten; or powers of ten.
  std::vector<double> round_ticks() const {
    const double rough = (high_ - low_) / 6;
    const double power = std::pow(10, std::floor(std::log10(rough)));
    double step = power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : 2);
    if (logarithmic_) step = std::ceil(step);
    std::vector<double> ticks;
    for (auto count = std::llround(std::ceil(low_ / step)); static_cast<double>(count) * step <= high_;
         ++count) {
      const double tick = static_cast<double>(count) * step;
      ticks.push_back(logarithmic_ ? std::pow(10, tick) : tick);
    }
    return ticks;
  }

  /// The values themselves, if their labels have room.
  std::vector<double> ticks_at(const std::set<double>& values) const {
    const auto crowded = [&](double left, double right) { return (*this)(right) - (*this)(left) < 36; };
    if (std::ranges::adjacent_find(values, crowded) != values.end()) return round_ticks();
    return {values.begin(), values.end()};
  }

 private:
  double warp(double value) const { return logarithmic_ ? std::log10(value) : value; }

  bool logarithmic_;
  double low_;
  double high_;
  double start_;
  double end_;
};

std::string svg_line(std::string_view style, double x1, double y1, double x2, double y2) {
  return fmt::format(R"(<line class="{}" x1="{:.1f}" y1="{:.1f}" x2="{:.1f}" y2="{:.1f}"/>)", style, x1, y1,
                     x2, y2);
}

std::string svg_text(double x, double y, std::string_view anchor, std::string_view text) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor,
                     html_escaped(text));
}

std::string svg_dot(double x, double y, const std::string& name, const Interval& value) {
  return fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3.2"><title>{}: {:.2f} ± {:.2f}</title></circle>)",
                     x, y, html_escaped(name), value.mean, value.half_width);
}

std::string svg_x_axis(const Scale& x, const std::vector<double>& ticks, double bottom, double centre,
                       const std::string& label) {
  std::string svg = svg_text(centre, bottom + 36, "middle", label);
  for (const double tick : ticks) {
    svg += svg_line("grid", x(tick), 8, x(tick), bottom) +
           svg_text(x(tick), bottom + 16, "middle", fmt::format("{:g}", tick));
  }
  return svg;
}

std::string svg_series(const Series& series, const Scale& x, const Scale& y) {
  constexpr size_t most_dots = 24;
  std::string line;
  std::string upper;
  std::string lower;
  std::string dots;
  for (const auto& [at, value] : series.points) {
    const auto point = [&, across = x(at)](double height) {
      return fmt::format("{:.1f},{:.1f} ", across, y(height));
    };
    line += point(value.mean);
    upper += point(value.mean + value.half_width);
    lower.insert(0, point(value.mean - value.half_width));
    if (series.points.size() <= most_dots) dots += svg_dot(x(at), y(value.mean), series.name, value);
  }
  return fmt::format(
      R"(<g class="series{}"><polygon class="band" points="{}{}"/><polyline class="line" points="{}"/>{}</g>)",
      series.colour, upper, lower, line, dots);
}

std::string figure(std::string_view style, const std::string& title, double width, double height,
                   const std::string& svg, const std::string& legend, const std::string& note) {
  return fmt::format(
      "<figure class=\"{0}\"><figcaption>{1}</figcaption>\n"
      "<svg viewBox=\"0 0 {2} {3}\" role=\"img\" aria-label=\"{1}\">{4}</svg>\n{5}<p "
      "class=\"note\">{6}</p></figure>\n",
      style, html_escaped(title), width, height, svg, legend, html_escaped(note));
}

}  // namespace

std::string to_html(const LineChart& chart) {
  constexpr double width = 560;
  constexpr double left = 54;
  constexpr double bottom = 270;
  std::set<double> xs;
  std::set<double> ys;
  for (const Series& series : chart.series) {
    for (const auto& [at, value] : series.points) {
      xs.insert(at);
      ys.insert({value.mean - value.half_width, value.mean + value.half_width});
    }
  }
  const bool spans_decades = chart.x_label != "step" && *xs.begin() > 0 && *xs.rbegin() >= 50 * *xs.begin();
  const Scale x(xs, left, width - 8, spans_decades);
  const Scale y(ys, bottom, 8);

  std::string svg = svg_x_axis(x, x.ticks_at(xs), bottom, (left + width) / 2, chart.x_label);
  for (const double tick : y.round_ticks()) {
    svg += svg_line("grid", left, y(tick), width - 8, y(tick)) +
           svg_text(left - 6, y(tick) + 4, "end", fmt::format("{:g}", tick));
  }
  svg +=
      fmt::format("<g transform=\"rotate(-90)\">{}</g>", svg_text(-bottom / 2, 12, "middle", chart.y_label));
  std::string legend;
  for (const Series& series : chart.series) {
    svg += svg_series(series, x, y);
    legend +=
        fmt::format("<li class=\"series{}\"><span>{}</span></li>", series.colour, html_escaped(series.name));
  }
  return figure("lines", chart.title, width, bottom + 42, svg, "<ul class=\"legend\">" + legend + "</ul>",
                chart.note);
}

std::string to_html(const IntervalChart& chart) {
  constexpr double width = 960;
  constexpr double line_height = 22;
  std::set<double> xs{0};
  double left = 100;
  for (const auto& [name, value] : chart.intervals) {
    xs.insert({value.mean - value.half_width, value.mean + value.half_width});
    left = std::clamp(7 * static_cast<double>(name.size()) + 12, left, 0.65 * width);
  }
  const double bottom = 12 + line_height * static_cast<double>(chart.intervals.size());
  const Scale x(xs, left, width - 12);

  std::string svg = svg_x_axis(x, x.round_ticks(), bottom, (left + width) / 2, chart.x_label) +
                    svg_line("zero", x(0), 8, x(0), bottom);
  double y = 0;
  for (const auto& [name, value] : chart.intervals) {
    y += line_height;
    svg += fmt::format(
        "{}<g class=\"series0\">{}{}</g>", svg_text(left - 10, y + 4, "end", name),
        svg_line("line", x(value.mean - value.half_width), y, x(value.mean + value.half_width), y),
        svg_dot(x(value.mean), y, name, value));
  }
  return figure("wide", chart.title, width, bottom + 42, svg, "", chart.note);
}

}  // namespace kshot
