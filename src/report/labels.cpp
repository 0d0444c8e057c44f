#include <algorithm>
#include <map>

#include "kshot/core/schema.hpp"
#include "report/report.hpp"

namespace kshot {
namespace {

using RowList = std::vector<Row*>;

/// A key that some rows lack, such as a pack part that they don't read, is compared among the others.
std::set<std::string> differing_keys(const RowList& rows) {
  std::map<std::string_view, const nlohmann::json*> first_values;
  std::set<std::string> differing;
  const nlohmann::json* previous = nullptr;
  for (const Row* row : rows) {
    if (std::exchange(previous, row->shared.get()) == row->shared.get()) continue;
    for (const auto& [key, value] : row->shared->get_ref<const nlohmann::json::object_t&>()) {
      if (*first_values.try_emplace(key, &value).first->second != value) differing.insert(key);
    }
  }
  return differing;
}

/// Whether the key equals, in every row, the key that it takes its default from. Then it needs no column.
bool merely_follows(const std::string& key, const RowList& rows) {
  const auto leader_of = [](const std::string& name) {
    const auto found = Schema::all().find(name);
    return found == Schema::all().end() ? std::string() : found->second.rules.follows;
  };
  for (std::string leader = leader_of(key); !leader.empty(); leader = leader_of(leader)) {
    const auto same = [&](const Row* row) {
      return plain_text(row->value(key)) == plain_text(row->value(leader));
    };
    if (leader != eval_shots_key && std::ranges::all_of(rows, same)) return true;
  }
  return false;
}

bool names_data(const std::string& key) { return key == "dataset" || key.starts_with("data."); }

/// Whether rows that agree in the keys `names` agree in `key` too.
bool follows_from(const std::string& key, const std::vector<std::string>& names, const RowList& rows) {
  std::map<std::string, nlohmann::json> values;
  return std::ranges::all_of(rows, [&](const Row* row) {
    std::string text;
    for (const auto& name : names) text += row->value(name).dump();
    return row->value(key).is_null() ||
           values.emplace(text, row->value(key)).first->second == row->value(key);
  });
}

/// Leaves out what other keys already say: the hashes of data that has a name, and a switch beside its key.
void drop_implied(std::set<std::string>& keys, const RowList& rows) {
  std::vector<std::string> names;
  std::ranges::copy_if(keys, std::back_inserter(names), names_data);
  std::erase_if(keys, [&](const std::string& key) {
    return key.starts_with("pack.") && follows_from(key, names, rows);
  });
  for (const auto& [name, key] : Schema::all()) {
    const std::string& toggle = key.rules.off_with;
    if (keys.contains(name) && keys.contains(toggle) && follows_from(toggle, {name}, rows))
      keys.erase(toggle);
  }
  if (keys.contains("pack.images")) keys.erase("pack.preparation");
  keys.erase(eval_shots_key);
}

std::set<std::string> label_keys(const RowList& rows) {
  std::set<std::string> keys = differing_keys(rows);
  std::erase_if(keys, [&](const std::string& key) { return merely_follows(key, rows); });
  std::set<std::string> axes;
  for (const Row* row : rows) {
    for (const auto& axis : row->axes().items()) axes.insert(axis.key());
  }
  keys.insert(axes.begin(), axes.end());
  drop_implied(keys, rows);
  axes.erase(eval_shots_key);
  keys.merge(axes);
  return keys;
}

/// Rows that would look alike get their episodes' hash, since two builds may draw different episodes from the
/// same settings.
void label_by_episodes_if_need_be(const RowList& rows) {
  std::set<std::string> names;
  for (const Row* row : rows) names.insert(fmt::format("{} {}", row->labels.dump(), row->shape().shots));
  if (names.size() == rows.size()) return;
  for (Row* row : rows) row->labels["episodes_hash"] = row->shape().episodes_hash.substr(0, 8);
}

/// Variants are expected to differ in their settings, so only other data, eval keys or precision get a
/// column.
std::set<std::string> columns_across_variants(const RowList& rows) {
  std::set<std::string> keys = differing_keys(rows);
  std::erase_if(keys, [](const std::string& key) {
    return key != "precision" && !key.starts_with("pack.") && !key.starts_with("eval.") && key != "dataset" &&
           key != "data.split";
  });
  drop_implied(keys, rows);
  return keys;
}

}  // namespace

void label_rows(Report& report) {
  RowList all;
  std::map<std::string, RowList> variants;
  for (Row& row : report.rows) {
    all.push_back(&row);
    variants[row.variant].push_back(&row);
  }
  std::set<std::string> columns =
      variants.size() > 1 ? columns_across_variants(all) : std::set<std::string>{};
  for (const auto& [variant, rows] : variants) {
    for (const auto& key : label_keys(rows)) {
      for (Row* row : rows) row->labels[key] = row->shared->value(key, nlohmann::json());
    }
    label_by_episodes_if_need_be(rows);
    for (const auto& label : rows.front()->labels.items()) columns.insert(label.key());
  }
  for (const auto& axis : report.collection->axes) {
    for (const auto& key : axis) {
      if (columns.erase(key) > 0) report.columns.push_back(key);
    }
  }
  report.columns.insert(report.columns.end(), columns.begin(), columns.end());
}

}  // namespace kshot
