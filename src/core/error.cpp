#include "kshot/core/error.hpp"

#include <cerrno>
#include <system_error>

#include "core/progress.hpp"

namespace kshot {
namespace {

/// A full disk can stop any write, a library's or another rank's, and reaches us as the system's words.
std::string_view remedy_for(std::string_view message) {
  for (const int code : {ENOSPC, EDQUOT}) {
    if (message.find(std::generic_category().message(code)) != std::string_view::npos)
      return "; free some space, and run the command again";
  }
  return "";
}

}  // namespace

ExitCode exit_code_of(const std::exception& error) {
  const auto* known = dynamic_cast<const Error*>(&error);
  return known != nullptr ? known->code() : ExitCode::failed;
}

ExitCode report_error(const std::exception& error) {
  const std::string_view message = error.what();
  if (!message.empty()) notify(fmt::format("kshot: {}{}", message, remedy_for(message)));
  return exit_code_of(error);
}

}  // namespace kshot
