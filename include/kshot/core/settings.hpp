#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "kshot/core/schema.hpp"

namespace kshot {

/// A value for every key of the schema: the one that was set last, else the default.
class Settings {
 public:
  using Values = std::map<std::string, Value, std::less<>>;

  template <class T>
  T operator[](const Key<T>& key) const {
    return std::get<T>(get(key.name()));
  }
  Value get(std::string_view name) const;

  void set(std::string_view name, const Value& value);
  /// Applies "key=value" from the command line, where strings need no quotes.
  void set_from_text(std::string_view assignment);
  /// Applies the values that were set in `later`.
  void merge(const Settings& later);
  /// Only unsets the keys that `switches` turns off (KeyRules::off_with).
  void switch_off(const Settings& switches);

  /// Only the values that were set.
  const Values& given() const { return values_; }
  /// A copy in which every key up to `last` is set, so that it no longer follows another or its default.
  Settings pinned(Stage last = Stage::runtime) const;

  /// Throws an InputError for a combination that can't work.
  void check() const;

 private:
  Values values_;
};

/// Only these "key=value" words.
Settings settings_from_text(const std::vector<std::string>& assignments);

/// A rule across keys, which throws an InputError. Add one with `const Registry<SettingsCheck> check{...};`.
using SettingsCheck = std::function<void(const Settings&)>;

inline const Key<int64_t> seed_key{
    "seed", 1, Stage::pretrain, "seeds the weights and the training episodes", {.min = 0}};

/// Every key, as a recipe file.
std::string to_toml(const Settings& settings);

/// Every key, as a flat object with dotted names.
nlohmann::json to_json(const Settings& settings);
nlohmann::json to_json(const Value& value);

}  // namespace kshot
