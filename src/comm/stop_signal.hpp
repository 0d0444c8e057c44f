#pragma once

namespace kshot {

/// From now on SIGUSR1, SIGTERM and SIGINT only ask for a stop. A second SIGINT ends the process.
void catch_stop_signals();

/// Whether this process was asked to stop. Ranks agree on it with World::any.
bool stop_requested();

/// Throws Stopped if it was.
void stop_if_requested();

}  // namespace kshot
