// Moving bytes: by this thread where it has both ends mapped, and otherwise by an engine.
#pragma once

#include "tenant/tenant.hpp"

namespace npumux {

struct Rows {
  size_t width;
  size_t height = 1;
  size_t target_pitch = 0;
  size_t source_pitch = 0;
};

// The source or target of a transfer, checked to be in one of the tenant's blocks or in the
// process's own memory.
class End {
 public:
  End(Tenant& self, const void* pointer, size_t count, const char* name);

  bool is_pageable() const { return !region_; }
  bool is_on_device() const { return is_on_device_; }
  int64_t device() const { return region_ ? region_->device : HOST; }
  int64_t address() const { return region_ ? region_->address : 0; }
  char* data() const { return data_; }  // Null for imported memory.

 private:
  std::optional<Region> region_;
  char* data_;
  bool is_on_device_;
};

class Copy {
 public:
  Copy(Tenant& self, void* dst, const void* src, const Rows& rows);

  const End& target() const { return target_; }
  const End& source() const { return source_; }

  void run_now() const;
  void queue(aclrtStream stream) const;

 private:
  void move() const;
  void move_through_pinned_memory() const;
  void check_reach(int64_t device) const;

  Tenant& self_;
  Rows rows_;
  End target_;
  End source_;
};

// Sets `count` bytes to a value of one or four bytes.
class Fill {
 public:
  Fill(Tenant& self, void* pointer, size_t count, uint32_t value, size_t value_bytes);

  void run_now() const;
  void queue(aclrtStream stream) const;

 private:
  Bytes scalars() const { return Values::of(count_, value_, value_bytes_).sealed(); }

  Tenant& self_;
  End target_;
  size_t count_;
  uint32_t value_;
  size_t value_bytes_;
};

}  // namespace npumux
