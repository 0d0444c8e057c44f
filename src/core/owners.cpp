#include "kshot/core/owners.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "kshot/core/settings.hpp"

namespace kshot {
namespace {

std::string statement_of(const Settings& settings, const std::string& key) {
  return fmt::format("{} is {}", key, to_toml(settings.get(key)));
}

Owner when_value(std::string key, std::function<bool(const Value&)> fits) {
  return [key = std::move(key), fits = std::move(fits)](const Settings& settings) {
    std::string reason = settings.why_unread(key);
    return reason.empty() && !fits(settings.get(key)) ? statement_of(settings, key) : reason;
  };
}

}  // namespace

Owner when(std::string key, Value value) {
  return when_value(std::move(key), [value = std::move(value)](const Value& held) { return held == value; });
}

Owner when_on(std::string key) { return when_value(std::move(key), is_on); }

Owner unless_on(std::string key) {
  return [key = std::move(key)](const Settings& settings) {
    return is_on(settings.get(key)) && settings.reads(key) ? statement_of(settings, key) : "";
  };
}

Owner when_all(std::vector<Owner> owners) {
  return [owners = std::move(owners)](const Settings& settings) {
    for (const Owner& owner : owners) {
      if (std::string reason = owner(settings); !reason.empty()) return reason;
    }
    return std::string();
  };
}

Owner when_any(std::vector<Owner> owners) {
  return [owners = std::move(owners)](const Settings& settings) {
    std::vector<std::string> reasons;
    for (const Owner& owner : owners) {
      std::string reason = owner(settings);
      if (reason.empty()) return reason;
      if (std::ranges::count(reasons, reason) == 0) reasons.push_back(std::move(reason));
    }
    return fmt::format("{}", fmt::join(reasons, " and "));
  };
}

}  // namespace kshot
