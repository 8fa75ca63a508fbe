#pragma once

#include "tenant/tenant.hpp"

namespace npumux {

// Returns the current context. Throws if a capture forbids this thread a synchronous copy or fill.
Mirror::Context context_for_blocking_call(Tenant& self);

}  // namespace npumux
