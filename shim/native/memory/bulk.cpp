#include "memory/bulk.hpp"

#include <algorithm>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace npumux {
namespace {

void cached_fill(char* target, uint32_t pattern, size_t count) {
  if (pattern == (pattern & 0xFF) * 0x01010101) {
    std::memset(target, static_cast<int>(pattern & 0xFF), count);
  } else {
    std::fill_n(reinterpret_cast<uint32_t*>(target), count / sizeof pattern, pattern);
  }
}

#ifdef __SSE2__

// This is about the size of a last-level cache, so a larger target would not stay there anyway.
constexpr size_t UNCACHED_BYTES = 32 << 20;
constexpr size_t CHUNK_VECTORS = 16;
constexpr size_t CHUNK_BYTES = CHUNK_VECTORS * sizeof(__m128i);

// The offsets between which a target consists of whole, aligned chunks.
struct Chunks {
  Chunks(const char* target, size_t count)
      : begin(-reinterpret_cast<uintptr_t>(target) % CHUNK_BYTES),
        end(count - (count - begin) % CHUNK_BYTES) {}

  const size_t begin, end;
};

// Writes the vector that `vector_at` gives for each offset, with non-temporal stores. A chunk is
// read whole first, because a load stalls behind a store to the same offset in another page.
template <class VectorAt>
void stream(char* target, const Chunks& chunks, VectorAt vector_at) {
  for (size_t at = chunks.begin; at < chunks.end; at += CHUNK_BYTES) {
    __m128i chunk[CHUNK_VECTORS];
#pragma GCC unroll 16
    for (size_t i = 0; i < CHUNK_VECTORS; ++i) chunk[i] = vector_at(at + i * sizeof(__m128i));
#pragma GCC unroll 16
    for (size_t i = 0; i < CHUNK_VECTORS; ++i) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(target + at) + i, chunk[i]);
    }
  }
  _mm_sfence();
}

#endif

}  // namespace

void bulk_copy(char* target, const char* source, size_t count) {
#ifdef __SSE2__
  if (count >= UNCACHED_BYTES && (target + count <= source || source + count <= target)) {
    const Chunks chunks(target, count);
    std::memcpy(target, source, chunks.begin);
    stream(target, chunks, [=](size_t at) {
      return _mm_loadu_si128(reinterpret_cast<const __m128i*>(source + at));
    });
    std::memcpy(target + chunks.end, source + chunks.end, count - chunks.end);
    return;
  }
#endif
  std::memmove(target, source, count);
}

void bulk_fill(char* target, uint32_t pattern, size_t count) {
#ifdef __SSE2__
  if (count >= UNCACHED_BYTES) {
    const Chunks chunks(target, count);
    cached_fill(target, pattern, chunks.begin);
    stream(target, chunks, [=](size_t) { return _mm_set1_epi32(static_cast<int>(pattern)); });
    cached_fill(target + chunks.end, pattern, count - chunks.end);
    return;
  }
#endif
  cached_fill(target, pattern, count);
}

}  // namespace npumux
