// The vendor's checks on each kind of copy and fill.
#pragma once

#include "memory/transfer.hpp"

namespace npumux {

// The stream on which a transfer is queued, or AT_ONCE for a synchronous call.
using Queue = std::optional<aclrtStream>;
constexpr Queue AT_ONCE;

struct Batch {
  void** dsts;
  size_t* rooms;
  void** srcs;
  size_t* sizes;
  size_t count;
  aclrtMemcpyBatchAttr* attrs;
  size_t* attr_indexes;
  size_t attr_count;
};

void copy_bytes(void* dst, size_t room, const void* src, size_t count, aclrtMemcpyKind kind, Queue);
void copy_2d(void* dst, const void* src, const Rows& rows, aclrtMemcpyKind kind, Queue);
void copy_batch(const Batch& batch, size_t* fail_index, Queue);
void fill_bytes(void* pointer, size_t room, int32_t value, size_t count, Queue);
void fill_words(void* pointer, size_t room, uint32_t value, size_t count, Queue);

}  // namespace npumux
