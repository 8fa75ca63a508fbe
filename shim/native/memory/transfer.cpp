#include "memory/transfer.hpp"

#include <sys/mman.h>

#include "checking/watches.hpp"
#include "memory/bulk_copy.hpp"
#include "memory/memory.hpp"
#include "tenant/capture.hpp"
#include "tenant/launch.hpp"

namespace npumux {
namespace {

constexpr size_t STAGING_BYTES = 1 << 20;

bool is_mapped(const void* pointer, size_t count) {
  const auto slack = reinterpret_cast<uintptr_t>(pointer) % static_cast<size_t>(getpagesize());
  void* page = as_pointer(as_number(pointer) - static_cast<int64_t>(slack));
  return count < DEVICE_ADDRESS_BASE && msync(page, slack + count, MS_ASYNC) == 0;
}

size_t span(const Rows& rows, size_t pitch) {
  size_t bytes = 0;
  const bool overflows = __builtin_mul_overflow(rows.height - 1, pitch, &bytes) ||
                         __builtin_add_overflow(bytes, rows.width, &bytes);
  return overflows ? SIZE_MAX : bytes;
}

Bytes sealed(const Rows& rows) {
  return Values::of(rows.width, rows.height, rows.target_pitch, rows.source_pitch).sealed();
}

void copy_in_engine(Tenant& self, int64_t target, int64_t source, const Rows& rows) {
  self.call(Function::run_at_once, KERNEL_COPY, as_bytes({target, source}), sealed(rows));
}

}  // namespace

End::End(Tenant& self, const void* pointer, size_t count, const char* name)
    : region_(self.look([&](Mirror& mirror) { return mirror.locate(pointer, count, name); })),
      data_(region_ ? region_->data : static_cast<char*>(const_cast<void*>(pointer))),
      is_on_device_(as_number(pointer) >= DEVICE_ADDRESS_BASE) {
  if (is_pageable() && !is_mapped(pointer, count)) {
    fail(ACL_ERROR_RT_PARAM_INVALID, name, " is neither ACL's memory nor ", count,
         " bytes of this process's own");
  }
}

Copy::Copy(Tenant& self, void* dst, const void* src, const Rows& rows)
    : self_(self),
      rows_(rows),
      target_(self, dst, span(rows, rows.target_pitch), "dst"),
      source_(self, src, span(rows, rows.source_pitch), "src") {}

void Copy::run_now() const {
  const int64_t device = context_for_blocking_call(self_).device;
  if (target_.device() != HOST && source_.device() != HOST &&
      target_.device() != source_.device()) {
    check_reach(device);
  }
  move();
}

void Copy::queue(aclrtStream stream) const {
  const Target queue = self_.target(stream);
  if (!target_.is_on_device() && !source_.is_on_device()) {
    fail(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "a copy from host to host cannot be asynchronous");
  }
  check_reach(queue.device);
  if (!target_.is_pageable() && !source_.is_pageable()) {
    const Bytes addresses = as_bytes({target_.address(), source_.address()});
    self_.submit(Launch{queue.stream, KERNEL_COPY, addresses, sealed(rows_)});
    // The pinned end must be watched before the program runs on.
    if (self_.is_checked() && (target_.device() == HOST || source_.device() == HOST))
      self_.catch_up();
    return;
  }
  // No engine can reach pageable memory, and neither can the hardware, which does the same.
  if (queue.may_capture) self_.call(Function::check_uncaptured, queue.stream);
  self_.synchronize(queue.stream);
  move();
}

void Copy::move() const {
  if (target_.data() != nullptr && source_.data() != nullptr) {
    if (self_.is_checked() && !(target_.is_pageable() && source_.is_pageable())) {
      const Bytes addresses = as_bytes({target_.address(), source_.address()});
      self_.report(PlainTransfer{KERNEL_COPY, addresses, sealed(rows_)});
    }
    const Unwatched target(target_.data(), span(rows_, rows_.target_pitch));
    const Unwatched source(source_.data(), span(rows_, rows_.source_pitch));
    for (size_t row = 0; row < rows_.height; ++row) {
      bulk_copy(target_.data() + row * rows_.target_pitch,
                source_.data() + row * rows_.source_pitch, rows_.width);
    }
  } else if (target_.is_pageable() || source_.is_pageable()) {
    move_through_pinned_memory();
  } else {
    copy_in_engine(self_, target_.address(), source_.address(), rows_);
  }
}

// Copies between imported memory, which only engines map, and pageable memory, which they do not.
void Copy::move_through_pinned_memory() const {
  const PinnedBlock stage(self_, std::min(rows_.width, STAGING_BYTES));
  for (size_t row = 0; row < rows_.height; ++row) {
    for (size_t done = 0; done < rows_.width; done += STAGING_BYTES) {
      const size_t count = std::min(rows_.width - done, STAGING_BYTES);
      const auto to = static_cast<int64_t>(row * rows_.target_pitch + done);
      const auto from = static_cast<int64_t>(row * rows_.source_pitch + done);
      if (source_.is_pageable()) {
        std::memcpy(stage.data(), source_.data() + from, count);
        copy_in_engine(self_, target_.address() + to, stage.address(), {count});
      } else {
        copy_in_engine(self_, stage.address(), source_.address() + from, {count});
        std::memcpy(target_.data() + to, stage.data(), count);
      }
    }
  }
}

void Copy::check_reach(int64_t device) const {
  npumux::check_reach(self_, device, target_.device(), "dst");
  npumux::check_reach(self_, device, source_.device(), "src");
}

Fill::Fill(Tenant& self, void* pointer, size_t count, uint32_t value, size_t value_bytes)
    : self_(self),
      target_(self, pointer, count, "devPtr"),
      count_(count),
      value_(value),
      value_bytes_(value_bytes) {
  if (target_.is_pageable()) {
    fail(ACL_ERROR_RT_PARAM_INVALID, "devPtr is not from aclrtMalloc or aclrtMallocHost");
  }
}

void Fill::run_now() const {
  context_for_blocking_call(self_);
  if (target_.data() == nullptr) {
    self_.call(Function::run_at_once, KERNEL_FILL, as_bytes({target_.address()}), scalars());
    return;
  }
  if (self_.is_checked()) {
    self_.report(PlainTransfer{KERNEL_FILL, as_bytes({target_.address()}), scalars()});
  }
  const Unwatched target(target_.data(), count_);
  if (value_bytes_ == 1) {
    std::memset(target_.data(), static_cast<int>(value_), count_);
  } else {
    std::fill_n(reinterpret_cast<uint32_t*>(target_.data()), count_ / value_bytes_, value_);
  }
}

void Fill::queue(aclrtStream stream) const {
  const Target queue = self_.target(stream);
  check_reach(self_, queue.device, target_.device(), "devPtr");
  self_.submit(Launch{queue.stream, KERNEL_FILL, as_bytes({target_.address()}), scalars()});
}

}  // namespace npumux
