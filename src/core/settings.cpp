#include "kshot/core/settings.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <nlohmann/json.hpp>

#include "core/toml.hpp"
#include "kshot/core/error.hpp"

namespace kshot {
namespace {

/// The value that the text spells or, failing that, the text itself, which then gets the message about types.
Value value_from_text(const std::string& name, const std::string& text) {
  const Value& example = Schema::find("setting", name).default_value;
  const ConfigFile command_line{.folder = "."};
  const bool is_string = std::holds_alternative<std::string>(example);
  const auto as_typed = [&] { return setting_value(command_line, name, toml::value(text)); };
  if (is_string && !text.starts_with('"') && !text.starts_with('\'')) return as_typed();
  std::string spelled = is_string ? text : boost::to_lower_copy(text);
  if (spelled.starts_with('.')) spelled.insert(0, "0");
  const bool is_list = std::holds_alternative<Integers>(example) || std::holds_alternative<Reals>(example);
  if (is_list && !spelled.starts_with('[')) spelled = "[" + spelled + "]";
  try {
    const toml::table table = toml::parse("value = " + spelled);
    return table.size() == 1 ? setting_value(command_line, name, *table.get("value")) : as_typed();
  } catch (const toml::parse_error&) {
    return as_typed();
  }
}

}  // namespace

Value Settings::get(std::string_view name) const {
  if (const auto found = values_.find(name); found != values_.end()) return found->second;
  const KeySpec& key = Schema::find("setting", name);
  return key.rules.follows.empty() ? key.default_value : checked_value(name, get(key.rules.follows));
}

void Settings::set(std::string_view name, const Value& value) {
  values_.insert_or_assign(std::string(name), checked_value(name, value));
  is_effective_ = false;
}

void Settings::set_from_text(std::string_view assignment) {
  const size_t equals = assignment.find('=');
  if (equals == std::string_view::npos) throw InputError("expected key=value, not '{}'", assignment);
  const std::string name = boost::trim_copy(std::string(assignment.substr(0, equals)));
  Settings later;
  later.set(name, value_from_text(name, boost::trim_copy(std::string(assignment.substr(equals + 1)))));
  merge(later);
}

Settings settings_from_text(const std::vector<std::string>& assignments) {
  Settings settings;
  for (const auto& assignment : assignments) settings.set_from_text(assignment);
  return settings;
}

void Settings::switch_off(const Settings& switches) {
  is_effective_ = false;
  std::erase_if(values_, [&](const auto& entry) {
    const auto turned = switches.values_.find(Schema::find("setting", entry.first).rules.off_with);
    return turned != switches.values_.end() && turned->second == Value(false) &&
           !switches.values_.contains(entry.first);
  });
}

void Settings::merge(const Settings& later) {
  switch_off(later);
  for (const auto& [name, value] : later.values_) values_.insert_or_assign(name, value);
}

Settings Settings::pinned(Stage last) const {
  Settings copy;
  copy.values_ = values_;
  for (const auto& [name, key] : Schema::all()) {
    if (key.stage <= last) copy.values_.try_emplace(name, get(name));
  }
  return copy;
}

std::string Settings::why_unread(std::string_view name) const {
  const Owner& owner = Schema::find("setting", name).rules.owner;
  return owner ? owner(*this) : "";
}

std::string Settings::why_idle(std::string_view name) const {
  for (const auto& [other, key] : Schema::all()) {
    if (key.rules.follows == name && !values_.contains(other) && reads(other)) return "";
    if (key.rules.off_with == name && is_on(get(name)) && get(other) == key.default_value && reads(other))
      return fmt::format("{} is {}", other, to_toml(key.default_value));
  }
  return why_unread(name);
}

Settings Settings::effective() const {
  if (is_effective_) return *this;
  Settings all = pinned();
  for (const auto& [name, key] : Schema::all()) {
    if (!key.rules.off_with.empty() && reads(name))
      all.set(key.rules.off_with, get(name) != key.default_value);
  }
  Settings read = all.only([&](const std::string& name, const KeySpec& /*key*/) { return all.reads(name); });
  read.is_effective_ = true;
  return read;
}

Settings Settings::only(const std::function<bool(const std::string&, const KeySpec&)>& keeps) const {
  Settings kept;
  for (const auto& entry : values_) {
    if (keeps(entry.first, Schema::find("setting", entry.first)))
      kept.values_.insert(kept.values_.end(), entry);
  }
  return kept;
}

void Settings::check() const {
  const Settings read = effective();
  for (const auto& entry : Registry<SettingsCheck>::all()) entry.second(read);
}

void throw_idle_key(std::string_view name, std::string_view reason) {
  throw InputError("{} has no effect, since {}; leave it out", name, reason);
}

void refuse_idle_keys(const Settings& given, const Settings& settings) {
  for (const auto& [name, value] : given.given()) {
    if (value == Schema::find("setting", name).default_value) continue;
    if (const std::string reason = settings.why_idle(name); !reason.empty()) throw_idle_key(name, reason);
  }
}

std::string to_toml(const Settings& settings) {
  std::map<std::string, std::string> sections;
  const Settings read = settings.effective();
  for (const auto& [name, value] : read.given()) {
    const size_t dot = name.rfind('.');
    sections[dot == std::string::npos ? "" : name.substr(0, dot)] +=
        fmt::format("{} = {}\n", name.substr(dot + 1), to_toml(value));
  }
  std::string text;
  for (const auto& [section, lines] : sections) {
    text += section.empty() ? lines : fmt::format("\n[{}]\n{}", section, lines);
  }
  return text;
}

nlohmann::json to_json(const Value& value) {
  return std::visit([](const auto& held) { return nlohmann::json(held); }, value);
}

nlohmann::json to_json(const Settings& settings) {
  auto object = nlohmann::json::object();
  const Settings read = settings.effective();
  for (const auto& [name, value] : read.given()) object[name] = to_json(value);
  return object;
}

std::optional<Settings> settings_from_json(const nlohmann::json& object) {
  Settings settings;
  try {
    for (const auto& item : object.items()) {
      const auto as_the_default = [&]<class T>(const T& /*example*/) { return Value(item.value().get<T>()); };
      settings.set(item.key(), std::visit(as_the_default, Schema::find("setting", item.key()).default_value));
    }
  } catch (const InputError&) {
    return std::nullopt;
  } catch (const nlohmann::json::type_error&) {
    return std::nullopt;
  }
  return settings;
}

}  // namespace kshot
