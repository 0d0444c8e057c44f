#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "kshot/core/registry.hpp"

namespace kshot {

using Integers = std::vector<int64_t>;
using Reals = std::vector<double>;
using Value = std::variant<bool, int64_t, double, std::string, Integers, Reals>;

/// The first stage whose outcome a key can change. A runtime key changes none.
enum class Stage { pretrain, train, eval, runtime };

class Settings;

/// Decides whether a run reads a key. It returns nothing if so, and otherwise the reason, such as
/// `method is "maml"`. kshot/core/owners.hpp has the usual ones.
using Owner = std::function<std::string(const Settings&)>;

struct KeyRules {
  double min = -std::numeric_limits<double>::infinity();
  double max = std::numeric_limits<double>::infinity();
  std::function<std::vector<std::string>()> choices;
  /// Another key, whose value this one takes unless it is set.
  std::string follows;
  /// The pack part that a run reads when this key is true or non-zero.
  std::string needs_part;
  /// The value is a path, and identities hash what it holds.
  bool names_file = false;
  /// Left out of identities at its default, so that adding the key renames no folder.
  bool neutral_default = false;
  /// A switch, which a run that reads this key records as true unless this one has its default. Setting the
  /// switch to false takes this key back to its default, unless both are set in the same place.
  std::string off_with;
  /// The value names a version of a pack's part, and identities hash that version in place of the name.
  bool names_version = false;
  /// Without one, every run reads the key.
  Owner owner;
};

struct KeySpec {
  Value default_value;
  Stage stage;
  std::string help;
  KeyRules rules;
};

/// Every key of every component that is linked in.
using Schema = Registry<KeySpec>;

/// Declares a setting. Define it once, at namespace scope, beside the code that reads it.
template <class T>
class Key {
 public:
  Key(const char* name, T default_value, Stage stage, std::string help, KeyRules rules = {})
      : name_(name),
        entry_(name, {Value(std::move(default_value)), stage, std::move(help), std::move(rules)}) {}

  const char* name() const { return name_; }

 private:
  const char* name_;
  Schema entry_;
};

inline auto one_of(std::vector<std::string> names) {
  return [names = std::move(names)] { return names; };
}

/// `value` in the type of the key `name`. Throws an InputError for an unknown key or a value that it can't
/// take.
Value checked_value(std::string_view name, const Value& value);

/// Whether a value is true, not zero, or not empty.
bool is_on(const Value& value);

/// A value as TOML spells it.
std::string to_toml(const Value& value);

/// One line for each key, for --help.
std::string describe_schema();

}  // namespace kshot
