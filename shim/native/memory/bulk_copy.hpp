// A copy within this process whose speed does not depend on how its two ends are aligned.
//
// On some processors, a large `memmove` runs at a third of its speed if the target starts just past
// the source's offset within a page. That is the usual case for a copy from the device, since
// device memory starts on a page and a large buffer from `malloc` starts 16 bytes into one.
#pragma once

#include <cstddef>

namespace npumux {

// The two ranges may overlap.
void bulk_copy(char* target, const char* source, size_t count);

}  // namespace npumux
