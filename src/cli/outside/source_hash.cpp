// Only in the installed library. kshot can't see an outside program's sources, so the program's own bytes
// stand for them: a change to its method is then noticed like a change to kshot.

#include "core/hash.hpp"
#include "core/program.hpp"

namespace kshot {

std::string_view source_hash() {
  static const std::string hash = file_digest("/proc/self/exe").substr(0, 16);
  return hash;
}

}  // namespace kshot
