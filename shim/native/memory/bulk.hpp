// Copies and fills of the process's own address space. Large ones bypass the processor's caches,
// since they would otherwise evict what every other tenant is working on.
#pragma once

#include <cstddef>
#include <cstdint>

namespace npumux {

// Copies like `memmove`, so the two ranges may overlap.
void bulk_copy(char* target, const char* source, size_t count);

// Fills `count` bytes with a pattern. Unless its four bytes are equal, the target and the count
// must be multiples of four.
void bulk_fill(char* target, uint32_t pattern, size_t count);

}  // namespace npumux
