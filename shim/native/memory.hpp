// Allocating, for the shim's own use as well as the program's.
#pragma once

#include "tenant.hpp"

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

}  // namespace npumux
