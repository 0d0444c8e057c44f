#include "report/text_table.hpp"

#include <algorithm>
#include <array>

#include <fmt/ranges.h>

namespace kshot {
namespace {

using Kind = TextTable::Kind;

/// Builds a table a column at a time. A column with nothing in it is left out.
template <class Item>
class TableBuilder {
 public:
  TableBuilder(std::string title, std::vector<const Item*> items) : items_(std::move(items)) {
    table.title = std::move(title);
    table.emphasised.resize(items_.size());
  }

  bool add(std::string heading, Kind kind, const std::function<std::string(const Item&)>& cell) {
    TextTable::Column column{std::move(heading), kind};
    for (const Item* item : items_) column.cells.push_back(cell(*item));
    if (std::ranges::all_of(column.cells, &std::string::empty)) return false;
    table.columns.push_back(std::move(column));
    return true;
  }

  /// The variant, the keys in which rows differ, and the shots.
  void add_names(const Report& report, const std::function<const Row&(const Item&)>& row_of) {
    const auto other_variant = [&](const Row& row) { return row.variant != report.rows.front().variant; };
    if (std::ranges::any_of(report.rows, other_variant)) {
      add("variant", Kind::name, [&](const Item& item) { return row_of(item).variant; });
    }
    for (const auto& key : report.columns) {
      add(key, Kind::name, [&](const Item& item) {
        const auto& value = row_of(item).value(key);
        return value.is_null() ? "" : plain_text(value);
      });
    }
    add("shots", Kind::number, [&](const Item& item) { return std::to_string(row_of(item).shape().shots); });
  }

  TextTable table;

 private:
  std::vector<const Item*> items_;
};

struct Mark {
  std::string_view sign;
  std::string_view meaning;
  bool (*applies)(const Row&);
};

constexpr std::array<Mark, 11> marks{{
    {"τ", "transductive: a query's answer depends on the other queries",
     [](const Row& row) { return row.shape().transductive; }},
    {"★", "chosen on mean validation accuracy",
     [](const Row& row) { return row.selected && !row.provisional; }},
    {"☆", "ahead on validation, with runs still missing", [](const Row& row) { return row.provisional; }},
    {"†", "mixes builds of kshot", [](const Row& row) { return row.builds.size() > 1; }},
    {"‡", "outside weights, which may have seen the test classes",
     [](const Row& row) { return row.outside_weights(); }},
    {"¶", "queries come with their captions",
     [](const Row& row) { return row.value("context.query_text") == true; }},
    {"§", "some seeds are missing", [](const Row& row) { return row.missing_seeds > 0; }},
    {"≡", "the seeds all gave one model, so they count as one", [](const Row& row) { return row.one_model; }},
    {"!", "the gate has saturated: in some run the words or the images have under a tenth of the weight",
     [](const Row& row) { return row.gate_saturated(); }},
    {"∩", "scored with eval.allow_seen_classes, so the model may have trained on these classes",
     [](const Row& row) { return row.scores_seen_classes(); }},
    {"‖", "packed with --keep-copies, so a query may be a copy of a support or training image",
     [](const Row& row) { return row.has_kept_copies(); }},
}};

std::string signs_of(const Row& row) {
  std::string signs;
  for (const Mark& mark : marks) signs += mark.applies(row) ? mark.sign : "";
  return signs;
}

std::string episode_shape_of(const Report& report) {
  std::set<std::string> shapes;
  for (const Row& row : report.rows) {
    const Score& shape = row.shape();
    shapes.insert(fmt::format("{}-way, {} queries a class, on {} classes", shape.ways, shape.queries,
                              shape.split == "val" ? "validation" : shape.split));
  }
  return shapes.size() == 1 ? ", " + *shapes.begin() : "";
}

void add_figures(TableBuilder<Row>& builder, const Report& report) {
  auto& notes = builder.table.notes;
  builder.add("accuracy", Kind::number, [](const Row& row) {
    return fmt::format("{:.2f} ± {:.2f}", row.accuracy.mean, row.accuracy.half_width);
  });
  builder.add("± over", Kind::number, [](const Row& row) {
    return row.has_seeds() ? fmt::format("{} seeds", row.samples.size())
                           : fmt::format("{} episodes", row.shape().episodes);
  });
  notes.emplace_back("Each ± is a 95% interval from Student's t.");
  if (std::ranges::any_of(report.rows, &Row::has_seeds)) {
    builder.add("episodes (n)", Kind::number, [](const Row& row) {
      return fmt::format("± {:.2f} ({})", row.episodes_ci95, row.shape().episodes);
    });
    notes.emplace_back(
        "episodes: one run's interval over its n episodes, as papers print it, averaged over the seeds.");
  }
  const bool any_disjoint = builder.add("disjoint (n)", Kind::number, [](const Row& row) {
    const auto& score = row.disjoint;
    return score ? fmt::format("{:.1f} ± {:.1f} ({})", score->accuracy, score->ci95, score->episodes) : "";
  });
  if (any_disjoint) {
    notes.emplace_back(
        "disjoint: over n episodes that share no image, which allows for the images being a sample.");
  }
  const bool any_over_images = builder.add("images (n)", Kind::number, [](const Row& row) {
    return row.over_images ? fmt::format("± {:.1f} ({})", row.over_images->ci95, row.over_images->images)
                           : "";
  });
  if (any_over_images) {
    notes.emplace_back(
        "images: the interval for new images, from the n that were queries. They are too few for disjoint "
        "episodes.");
  }
  builder.add("val.", Kind::number,
              [](const Row& row) { return row.validation ? fmt::format("{:.2f}", *row.validation) : ""; });
  if (builder.add("λ", Kind::number,
                  [](const Row& row) { return row.lambda ? fmt::format("{:.2f}", row.lambda->mean) : ""; })) {
    notes.emplace_back("λ: the mean weight of the images against the words.");
  }
}

TextTable accuracy_table(const Report& report) {
  std::vector<const Row*> rows;
  rows.reserve(report.rows.size());
  for (const Row& row : report.rows) rows.push_back(&row);
  TableBuilder<Row> builder("Accuracy (%)" + episode_shape_of(report), rows);
  builder.add_names(report, std::identity{});
  add_figures(builder, report);
  builder.add("", Kind::name, signs_of);

  TextTable& table = builder.table;
  for (size_t line = 0; line < rows.size(); ++line) table.emphasised[line] = rows[line]->selected;
  for (const Mark& mark : marks) {
    if (std::ranges::any_of(report.rows, mark.applies))
      table.notes.push_back(fmt::format("{} {}.", mark.sign, mark.meaning));
  }
  table.notes.insert(table.notes.end(), report.notes.begin(), report.notes.end());
  return table;
}

std::string p_text(const Difference& difference, double p) {
  if (!difference.over_seeds) return "";
  return p < 0.001 ? "<0.001" : fmt::format("{:.3f}", p);
}

TextTable difference_table(const Report& report, bool of_winners) {
  std::vector<const Difference*> family;
  for (const Difference& difference : report.differences) {
    if (difference.of_winners == of_winners) family.push_back(&difference);
  }
  TableBuilder<Difference> builder(
      fmt::format("Difference from {} (points), {}", fmt::join(report.references(), " or "),
                  of_winners ? "each variant at its winner" : "at the same settings"),
      family);
  builder.add_names(report, [](const Difference& each) -> const Row& { return *each.row; });
  if (report.references().size() > 1)
    builder.add("from", Kind::name, [](const Difference& each) { return each.reference->variant; });
  builder.add("difference", Kind::number, [](const Difference& each) {
    return fmt::format("{:+.2f} ± {:.2f}", each.points.mean, each.points.half_width);
  });
  builder.add("paired over", Kind::number, [](const Difference& each) {
    return fmt::format("{} {}", each.pairs, each.over_seeds ? "seeds" : "episodes");
  });
  builder.add("p", Kind::number, [](const Difference& each) { return p_text(each, each.p); });
  if (builder.add("Holm p", Kind::number, [](const Difference& each) { return p_text(each, each.holm_p); })) {
    builder.table.notes.emplace_back(
        "p: a two-sided paired t-test. Holm p allows for this table's other tests; the intervals don't.");
  }
  if (!std::ranges::all_of(family, &Difference::over_seeds)) {
    builder.table.notes.emplace_back(
        "A difference over episodes compares two trained models. Comparing the variants takes two or more "
        "seeds that give different models.");
  }
  return builder.table;
}

TextTable missing_table(const Report& report) {
  constexpr size_t most_lines = 50;
  auto shown = report.missing;
  std::ranges::stable_partition(shown,
                                [](const CollectedResult* each) { return each->history.state == "failed"; });
  shown.resize(std::min(shown.size(), most_lines));
  TableBuilder<CollectedResult> builder("Missing runs", shown);
  builder.add("run", Kind::prose, [](const CollectedResult& each) {
    return each.point.run.empty() ? each.run.string() : describe(each.point);
  });
  builder.add("state", Kind::name, [](const CollectedResult& each) { return each.history.state; });
  builder.add("cause", Kind::prose, [](const CollectedResult& each) { return each.history.cause; });
  if (shown.size() < report.missing.size()) {
    builder.table.notes.push_back(fmt::format("{} more are missing. The JSON format lists them all.",
                                              report.missing.size() - shown.size()));
  }
  return builder.table;
}

}  // namespace

std::vector<TextTable> text_tables(const Report& report) {
  std::vector<TextTable> tables;
  if (!report.rows.empty()) {
    tables = {accuracy_table(report), difference_table(report, true), difference_table(report, false)};
  }
  tables.push_back(missing_table(report));
  std::erase_if(tables, [](const TextTable& table) { return table.lines() == 0; });
  return tables;
}

std::string name_of_row(const Row& row, const std::vector<std::string>& omitted) {
  std::vector<std::string> parts;
  if (!row.variant.empty()) parts.push_back(row.variant);
  const nlohmann::json labels = without(row.labels, omitted);
  for (const auto& label : labels.items())
    parts.push_back(fmt::format("{}={}", label.key(), plain_text(label.value())));
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace kshot
