#pragma once

#include "tenant/tenant.hpp"

namespace npumux {

// The current context, once no capture in it forbids this thread a synchronous copy or fill.
Mirror::Context context_for_blocking_call(Tenant& self);

}  // namespace npumux
