#pragma once

#include <functional>
#include <map>
#include <optional>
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

  /// Whether a run with these settings reads the key and, if it does not, the reason (KeyRules::owner).
  bool reads(std::string_view name) const { return why_unread(name).empty(); }
  std::string why_unread(std::string_view name) const;
  /// Nothing if the key's value changes the run, directly or through a key that follows it. Else the reason.
  std::string why_idle(std::string_view name) const;
  /// What a run works with and records: the keys that it reads are set, and the others have their defaults.
  Settings effective() const;
  /// A copy in which the keys that `keeps` rejects are no longer set.
  Settings only(const std::function<bool(const std::string& name, const KeySpec& key)>& keeps) const;

  /// Throws an InputError for a combination that can't work.
  void check() const;

 private:
  Values values_;
  /// Spares effective() from working it out again.
  bool is_effective_ = false;
};

/// Only these "key=value" words.
Settings settings_from_text(const std::vector<std::string>& assignments);

/// A rule across keys, which throws an InputError. Add one with `const Registry<SettingsCheck> check{...};`.
using SettingsCheck = std::function<void(const Settings&)>;

inline const Key<int64_t> seed_key{
    "seed", 1, Stage::pretrain, "seeds the weights and the training episodes", {.min = 0}};

/// Throws an InputError if `given` has a key, not at its default, that is idle in the run `settings`.
void refuse_idle_keys(const Settings& given, const Settings& settings);
/// Its error.
[[noreturn]] void throw_idle_key(std::string_view name, std::string_view reason);

/// The effective keys, as a recipe file.
std::string to_toml(const Settings& settings);

/// The effective keys, as a flat object with dotted names.
nlohmann::json to_json(const Settings& settings);
nlohmann::json to_json(const Value& value);
/// The settings in such an object, unless it has a key or a value that this program lacks.
std::optional<Settings> settings_from_json(const nlohmann::json& object);

}  // namespace kshot
