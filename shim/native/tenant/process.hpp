// The process's one tenant, and what becomes of it at a fork.
#pragma once

#include "tenant/tenant.hpp"

namespace npumux {

// Attaches at the first call. Until then the library has opened nothing and started no thread.
std::shared_ptr<Tenant> tenant();

// Whether this process was forked from one that had attached.
bool is_forked_child();

// The text of a file that the daemon is to parse. It is empty if there is no path.
Bytes read_config(const char* path);

// Tells the daemon that an object is gone, unless the tenant that made it has detached since.
template <class Request>
void send_if_attached(const std::weak_ptr<Tenant>& owner, const Request& request) {
  const auto self = owner.lock();
  if (self && !is_forked_child()) ignoring_errors([&] { self->send(request); });
}

}  // namespace npumux
