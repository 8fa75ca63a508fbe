// Blocks of memory that the shim allocates for its own use.
#pragma once

#include <set>

#include "tenant/tenant.hpp"

namespace npumux {

// Pinned memory that is freed at the end of its scope, unless it is released.
class PinnedBlock {
 public:
  PinnedBlock(Tenant& self, size_t size);
  PinnedBlock(const PinnedBlock&) = delete;
  ~PinnedBlock();

  int64_t address() const { return address_; }
  char* data() const { return data_; }
  void release() { address_ = 0; }

 private:
  Tenant& self_;
  int64_t address_;
  char* data_;
};

// Device memory that is freed once this object is gone and its streams have finished using it.
class DeviceBlock {
 public:
  DeviceBlock(Tenant& self, size_t size);
  DeviceBlock(const DeviceBlock&) = delete;
  ~DeviceBlock();

  int64_t address() const { return address_; }
  char* data() const { return region_.data; }
  bool is_of(const Tenant& tenant) const { return owner_.lock().get() == &tenant; }
  void use_on(int64_t stream) { streams_.insert(stream); }
  const std::weak_ptr<Tenant>& owner() const { return owner_; }

 private:
  std::weak_ptr<Tenant> owner_;
  int64_t address_;
  Region region_;
  std::set<int64_t> streams_;
};

// Allocates a block for the stream's next command to write. Earlier commands may still be using it.
int64_t allocate_in_order(Tenant& self, size_t size, aclrtStream stream);

}  // namespace npumux
