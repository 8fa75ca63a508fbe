// Tells the daemon which thread of a checked program makes each request, and at what line.
#pragma once

#include "transport/connection.hpp"

namespace npumux {

// Whether the environment asks for this process to be checked.
bool asks_for_check();

class Sites {
 public:
  // Sends the caller's site if it has changed. Send the request before the lock is released.
  [[nodiscard]] std::unique_lock<std::mutex> announce(Connection& connection);

 private:
  std::mutex mutex_;
  std::string announced_;
};

}  // namespace npumux
