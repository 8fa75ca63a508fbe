#pragma once

#include "tenant/mirror.hpp"

namespace npumux {

// In a forked child, which must not go on sharing its parent's registered pages.
void make_private(const Mirror::Registrations& registrations);

}  // namespace npumux
