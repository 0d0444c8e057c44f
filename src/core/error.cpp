#include "kshot/core/error.hpp"

#include "kshot/core/progress.hpp"

namespace kshot {

ExitCode report_error(const std::exception& error) {
  const std::string_view message = error.what();
  if (!message.empty()) notify(fmt::format("kshot: {}", message));
  const auto* known = dynamic_cast<const Error*>(&error);
  return known != nullptr ? known->code() : ExitCode::failed;
}

}  // namespace kshot
