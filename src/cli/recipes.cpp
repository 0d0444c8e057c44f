#include <fmt/format.h>

#include "core/recipe.hpp"
#include "kshot/cli/command.hpp"
#include "sweep/sweep_file.hpp"

namespace kshot {
namespace {

/// The start of the comment that a shipped file starts with.
std::string summary_of(const ConfigFile& file) {
  const std::string line = file.text.substr(2, file.text.find('\n') - 2);
  constexpr size_t shown = 84;
  return line.size() <= shown ? line : line.substr(0, line.rfind(' ', shown)) + " ...";
}

void list_shipped(std::string_view heading, bool sweeps) {
  fmt::print("{}\n", heading);
  for (const std::string& name : shipped_configs()) {
    const ConfigFile file = find_config(name, {});
    if (is_sweep_file(file) == sweeps) fmt::print("  {:<23} {}\n", name, summary_of(file));
  }
}

void run_recipes(const Arguments& arguments) {
  if (arguments.operands.empty()) {
    list_shipped("Recipes, for 'kshot train':", false);
    return list_shipped("\nSweeps, for 'kshot sweep':", true);
  }
  const ConfigFile file = find_config(arguments.operands[0]);
  fmt::print("{}", is_sweep_file(file) ? file.text : to_toml(load_recipe(arguments.operands[0])));
}

const Registry<Command> recipes_command{
    "recipes",
    {.summary = "list the recipes and sweeps, or print one; a recipe has every key that it reads",
     .operands = {"[NAME]"},
     .run = run_recipes}};

}  // namespace
}  // namespace kshot
