#include "memory/bulk_copy.hpp"

#include <cstdint>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace npumux {

void bulk_copy(char* target, const char* source, size_t count) {
#ifdef __SSE2__
  // A target of this size would not stay in the caches anyway, so the stores bypass them.
  constexpr size_t LARGE_BYTES = 32 << 20;
  constexpr size_t VECTORS = 16, CHUNK_BYTES = VECTORS * sizeof(__m128i);
  if (count >= LARGE_BYTES && (target + count <= source || source + count <= target)) {
    size_t done = -reinterpret_cast<uintptr_t>(target) % CHUNK_BYTES;
    std::memcpy(target, source, done);
    for (; done + CHUNK_BYTES <= count; done += CHUNK_BYTES) {
      const auto* from = reinterpret_cast<const __m128i*>(source + done);
      auto* to = reinterpret_cast<__m128i*>(target + done);
      // A chunk is read whole first, since a load stalls behind a store to the same page offset.
      __m128i chunk[VECTORS];
#pragma GCC unroll 16
      for (size_t i = 0; i < VECTORS; ++i) chunk[i] = _mm_loadu_si128(from + i);
#pragma GCC unroll 16
      for (size_t i = 0; i < VECTORS; ++i) _mm_stream_si128(to + i, chunk[i]);
    }
    _mm_sfence();
    std::memcpy(target + done, source + done, count - done);
    return;
  }
#endif
  std::memmove(target, source, count);
}

}  // namespace npumux
