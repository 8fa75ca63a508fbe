#include "memory/copies.hpp"

#include "base/registry.hpp"
#include "tenant/process.hpp"

namespace npumux {
namespace {

template <class Transfer>
void start(const Transfer& transfer, Queue queue) {
  queue ? transfer.queue(*queue) : transfer.run_now();
}

void check_room(size_t count, size_t room, const char* name) {
  if (count > room) {
    fail(ACL_ERROR_RT_PARAM_INVALID, "count is ", count, ", but ", name, " is ", room);
  }
}

void check_kind(int kind, int first, int last) {
  if (kind < first || kind > last) {
    fail(ACL_ERROR_INVALID_PARAM, kind, " is not a kind of copy that this call takes");
  }
}

// Checks the kind of a queued copy of pageable memory. Other copies go by their addresses.
void check_direction(const Copy& copy, aclrtMemcpyKind kind) {
  const bool is_up = copy.source().is_pageable() && copy.target().is_on_device();
  const bool is_down = copy.target().is_pageable() && copy.source().is_on_device();
  const bool says_up =
      kind == ACL_MEMCPY_HOST_TO_DEVICE || kind == ACL_MEMCPY_HOST_TO_BUF_TO_DEVICE;
  if (kind != ACL_MEMCPY_DEFAULT &&
      ((is_up && !says_up) || (is_down && kind != ACL_MEMCPY_DEVICE_TO_HOST))) {
    fail(ACL_ERROR_RT_PARAM_INVALID, "kind ", kind, " is not the direction of this copy");
  }
}

void copy_rows(void* dst, const void* src, const Rows& rows, aclrtMemcpyKind kind, Queue queue) {
  const auto self = tenant();
  self->context();
  const Copy copy(*self, dst, src, rows);
  if (queue) check_direction(copy, kind);
  start(copy, queue);
}

}  // namespace

void copy_bytes(void* dst, size_t room, const void* src, size_t count, aclrtMemcpyKind kind,
                Queue queue) {
  if (count == 0) return;
  require(dst, "dst");
  require(src, "src");
  check_kind(kind, ACL_MEMCPY_HOST_TO_HOST, ACL_MEMCPY_HOST_TO_BUF_TO_DEVICE);
  check_room(count, room, "destMax");
  if (dst != src) copy_rows(dst, src, {count}, kind, queue);
}

void copy_2d(void* dst, const void* src, const Rows& rows, aclrtMemcpyKind kind, Queue queue) {
  if (rows.width == 0 || rows.height == 0) return;
  require(dst, "dst");
  require(src, "src");
  check_kind(kind, ACL_MEMCPY_HOST_TO_DEVICE, ACL_MEMCPY_DEFAULT);
  if (rows.width > std::min(rows.target_pitch, rows.source_pitch)) {
    fail(ACL_ERROR_INVALID_PARAM, "width is ", rows.width, ", which is more than a pitch");
  }
  copy_rows(dst, src, rows, kind, queue);
}

// Nothing is copied unless every copy is good.
void copy_batch(const Batch& batch, size_t* fail_index, Queue queue) {
  size_t unwanted = 0;
  size_t& index = fail_index ? *fail_index : unwanted;
  index = SIZE_MAX;
  if (batch.count == 0 || batch.attr_count == 0 || batch.attr_count > batch.count) {
    fail(ACL_ERROR_INVALID_PARAM, "numAttrs must be from 1 to numBatches, which is ", batch.count);
  }
  const auto dsts = copy_array(batch.dsts, batch.count, "dsts");
  const auto srcs = copy_array(batch.srcs, batch.count, "srcs");
  const auto rooms = copy_array(batch.rooms, batch.count, "destMaxs");
  const auto sizes = copy_array(batch.sizes, batch.count, "sizes");
  require(batch.attrs, "attrs");
  require(batch.attr_indexes, "attrsIndexes");
  const auto self = tenant();
  self->context();
  std::vector<Copy> copies;
  for (index = 0; index < batch.count; ++index) {
    if (sizes[index] > rooms[index]) {
      fail(ACL_ERROR_INVALID_PARAM, "copy ", index, " is larger than its destMax");
    }
    if (sizes[index] == 0) continue;
    const Copy& added = copies.emplace_back(*self, dsts[index], srcs[index], Rows{sizes[index]});
    const bool is_up = copies.front().target().is_on_device();
    if (added.target().is_on_device() != is_up || added.source().is_on_device() == is_up) {
      fail(ACL_ERROR_RT_PARAM_INVALID, "a batch goes all to the device, or all to the host");
    }
  }
  index = SIZE_MAX;
  for (const Copy& each : copies) start(each, queue);
}

void fill_bytes(void* pointer, size_t room, int32_t value, size_t count, Queue queue) {
  if (count == 0) return;
  require(pointer, "devPtr");
  check_room(count, room, "maxCount");
  const auto self = tenant();
  self->context();
  start(Fill(*self, pointer, count, static_cast<uint8_t>(value), 1), queue);
}

void fill_words(void* pointer, size_t room, uint32_t value, size_t count, Queue queue) {
  if (count == 0) return;
  require(pointer, "ptr");
  if (count > room / sizeof value || as_number(pointer) % 4 != 0) {
    fail(ACL_ERROR_INVALID_PARAM, "N words must fit in memSize bytes, at a multiple of 4");
  }
  const auto self = tenant();
  self->context();
  start(Fill(*self, pointer, count * sizeof value, value, sizeof value), queue);
}

}  // namespace npumux
