#include "sweep/sweep_file.hpp"

#include <algorithm>
#include <set>

#include "core/files.hpp"
#include "core/progress.hpp"
#include "core/toml.hpp"
#include "kshot/core/error.hpp"

namespace kshot {
namespace {

using NamedNodes = std::vector<std::pair<std::string, const toml::node*>>;

/// toml++ sorts a table's keys, but rows and columns should come as the user wrote them.
NamedNodes in_file_order(NamedNodes nodes) {
  std::ranges::sort(nodes, [](const auto& left, const auto& right) {
    return left.second->source().begin < right.second->source().begin;
  });
  return nodes;
}

NamedNodes leaves_of(const toml::table& table) {
  NamedNodes leaves;
  for_each_leaf(table,
                [&](const std::string& name, const toml::node& node) { leaves.emplace_back(name, &node); });
  return in_file_order(std::move(leaves));
}

bool has_key(const Axis& axis, const std::string& key) { return std::ranges::count(axis.keys, key) > 0; }

/// What the whole file, or one variant, adds to the runs.
struct Layer {
  std::optional<Settings> base;
  Settings settings;
  std::vector<Axis> axes;
};

class SweepReader {
 public:
  explicit SweepReader(const ConfigFile& file) : file_(file), root_(parse_toml(file)) {}

  SweepFile read() const {
    if (root_.empty()) throw InputError("{} is empty", file_.name);
    const Layer common = read_layer(root_, {"variants", "select", "reference"});
    SweepFile sweep;
    if (const toml::node* set = root_.get("set")) sweep.set = settings_in(file_, *set->as_table());
    if (const toml::node* variants = root_.get("variants")) {
      for (const auto& [name, node] : variants_in(*variants)) {
        sweep.variants.push_back(
            combine(name, common, read_layer(table_at(*node, "variants." + name), {}), *node));
      }
    }
    if (sweep.variants.empty()) {
      sweep.variants.push_back(
          combine(fs::path(root_["base"].value_or(file_.name)).stem(), common, {}, root_));
    }
    if (const toml::node* select = root_.get("select")) read_select(*select, sweep);
    if (const toml::node* reference = root_.get("reference")) read_reference(*reference, sweep);
    return sweep;
  }

 private:
  void require(bool holds, const toml::node& node, const std::string& complaint) const {
    if (!holds) at_line(file_, node, [&] { throw InputError("{}", complaint); });
  }

  const toml::table& table_at(const toml::node& node, const std::string& name) const {
    require(node.is_table(), node, fmt::format("{0} must be a table, as in [{0}]", name));
    return *node.as_table();
  }

  /// A lone value stands for a list of one.
  static std::vector<const toml::node*> items_of(const toml::node& node) {
    if (!node.is_array()) return {&node};
    std::vector<const toml::node*> items;
    for (const auto& item : *node.as_array()) items.push_back(&item);
    return items;
  }

  NamedNodes variants_in(const toml::node& node) const {
    NamedNodes variants;
    for (const auto& [name, variant] : table_at(node, "variants")) {
      require(!name.empty(), variant, "a variant needs a name");
      variants.emplace_back(name.str(), &variant);
    }
    return in_file_order(std::move(variants));
  }

  Axis read_axis(const NamedNodes& lists) const {
    Axis axis;
    for (const auto& [key, list] : lists) {
      const auto items = items_of(*list);
      require(!items.empty(), *list, key + " has no values");
      if (axis.keys.empty()) axis.positions.resize(items.size());
      axis.keys.push_back(key);
      require(items.size() == axis.positions.size(), *list,
              fmt::format("{} has {} values, but {}, which it is linked to, has {}", key, items.size(),
                          axis.keys.front(), axis.positions.size()));
      at_line(file_, *list, [&] {
        for (size_t at = 0; at < items.size(); ++at)
          axis.positions[at].set(key, setting_value(file_, key, *items[at]));
      });
    }
    std::set<Settings::Values> seen;
    for (const auto& position : axis.positions) {
      require(seen.insert(position.given()).second, *lists.front().second,
              fmt::format("{} has {} twice", axis.keys.front(), to_toml(position.get(axis.keys.front()))));
    }
    return axis;
  }

  std::vector<Axis> read_axes(const toml::table& table) const {
    std::vector<Axis> axes;
    std::set<std::string> keys;
    const auto add = [&](const NamedNodes& lists) {
      for (const auto& [key, list] : lists) require(keys.insert(key).second, *list, key + " is on two axes");
      if (!lists.empty()) axes.push_back(read_axis(lists));
    };
    if (const toml::node* grid = table.get("grid")) {
      for (const auto& list : leaves_of(table_at(*grid, "grid"))) add({list});
    }
    if (const toml::node* linked = table.get("linked")) {
      for (const toml::node* group : items_of(*linked)) add(leaves_of(table_at(*group, "linked")));
    }
    if (const toml::node* seeds = table.get("seeds")) {
      require(seeds->is_array(), *seeds, "seeds must be a list, such as [1, 2, 3]");
      add({{seed_key.name(), seeds}});
    }
    return axes;
  }

  /// Any key that is not the sweep's own is a setting, as in a recipe.
  Settings read_own_settings(const toml::table& table, std::vector<std::string> reserved) const {
    reserved.insert(reserved.end(), {"base", "set", "grid", "linked", "seeds"});
    std::vector<std::string> known = Schema::names();
    known.insert(known.end(), reserved.begin(), reserved.end());
    Settings settings;
    for (const auto& [name, node] : leaves_of(table)) {
      const std::string head = name.substr(0, name.find('.'));
      if (std::ranges::count(reserved, head) > 0) continue;
      const bool in_section =
          std::ranges::any_of(known, [&](const auto& key) { return key.starts_with(head + "."); });
      at_line(file_, *node, [&] {
        if (!Schema::all().contains(name)) throw_unknown_name("key", in_section ? name : head, known);
        settings.set(name, setting_value(file_, name, *node));
      });
    }
    return settings;
  }

  Layer read_layer(const toml::table& table, const std::vector<std::string>& reserved) const {
    Layer layer;
    if (const toml::node* base = table.get("base")) {
      require(base->is_string(), *base, "base must be the name or path of a recipe");
      at_line(file_, *base, [&] { layer.base = load_recipe(base->as_string()->get(), {}, file_.folder); });
    }
    layer.settings = read_own_settings(table, reserved);
    if (const toml::node* set = table.get("set"))
      layer.settings.merge(settings_in(file_, table_at(*set, "set")));
    layer.axes = read_axes(table);
    return layer;
  }

  /// A variant's own axis replaces a common one over the same keys.
  Variant combine(const std::string& name, const Layer& common, const Layer& own,
                  const toml::node& node) const {
    Variant variant{name, own.base.value_or(common.base.value_or(Settings{}))};
    variant.settings.merge(common.settings);
    variant.settings.merge(own.settings);
    variant.own = own.settings;
    for (const Axis& axis : common.axes) {
      const auto replaced = std::ranges::count_if(axis.keys, [&](const std::string& key) {
        return std::ranges::any_of(own.axes, [&](const Axis& other) { return has_key(other, key); });
      });
      require(
          replaced == 0 || replaced == std::ssize(axis.keys), node,
          fmt::format("variant {} must sweep all the keys linked to {}, or none", name, axis.keys.front()));
      if (replaced == 0) variant.axes.push_back(axis);
    }
    variant.axes.insert(variant.axes.end(), own.axes.begin(), own.axes.end());
    for (const auto& [key, value] : own.settings.given()) {
      if (std::ranges::none_of(variant.axes, [&](const Axis& axis) { return has_key(axis, key); })) continue;
      notify(
          fmt::format("variant {0} sets {1}, but an axis overrides that; to hold it fixed, give the variant "
                      "grid.{1} = [{2}]",
                      name, key, to_toml(value)));
    }
    std::ranges::stable_partition(variant.axes,
                                  [](const Axis& axis) { return !has_key(axis, seed_key.name()); });
    return variant;
  }

  /// Selecting a key selects those that are linked to it.
  void read_select(const toml::node& node, SweepFile& sweep) const {
    std::set<std::string> selected;
    for (const toml::node* item : items_of(node)) {
      require(item->is_string(), node, "select must be a list of keys, such as [\"head.alpha\"]");
      const std::string key = item->as_string()->get();
      at_line(file_, node, [&] {
        if (Schema::find("setting", key).stage >= Stage::eval || key == seed_key.name() ||
            key == "data.split") {
          throw InputError(
              "{} can't be chosen on validation; select a key that changes training, and not the test "
              "classes",
              key);
        }
      });
      for (const Variant& variant : sweep.variants) {
        for (const Axis& axis : variant.axes) {
          if (has_key(axis, key)) selected.insert(axis.keys.begin(), axis.keys.end());
        }
      }
      require(selected.contains(key), node, fmt::format("select names {}, which is on no axis", key));
    }
    sweep.select.assign(selected.begin(), selected.end());
  }

  void read_reference(const toml::node& node, SweepFile& sweep) const {
    require(node.is_string(), node, "reference must be the name of a variant");
    sweep.reference = node.as_string()->get();
    const auto names = sweep.variant_names();
    if (std::ranges::count(names, sweep.reference) == 0) {
      at_line(file_, node, [&] { throw_unknown_name("variant", sweep.reference, names); });
    }
  }

  ConfigFile file_;
  toml::table root_;
};

}  // namespace

std::vector<std::string> SweepFile::variant_names() const {
  std::vector<std::string> names;
  names.reserve(variants.size());
  for (const Variant& variant : variants) names.push_back(variant.name);
  return names;
}

bool is_sweep_file(const ConfigFile& file) {
  const toml::table root = parse_toml(file);
  return std::ranges::any_of(std::array{"seeds", "grid", "linked", "variants"},
                             [&](const char* key) { return root.contains(key); });
}

SweepFile read_sweep_file(const ConfigFile& file) { return SweepReader(file).read(); }

}  // namespace kshot
