// The process's one tenant, and what becomes of it at a fork.
#pragma once

#include "tenant/tenant.hpp"

namespace npumux {

// Attaches at the first call. Until then the library has opened nothing and started no thread.
std::shared_ptr<Tenant> tenant();

// Whether this process was forked from one that had attached.
bool is_forked_child();

}  // namespace npumux
