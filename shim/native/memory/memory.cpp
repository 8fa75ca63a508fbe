// Mapping new blocks. The daemon does the accounting.
#include "memory/memory.hpp"

#include "base/registry.hpp"
#include "checking/reports.hpp"
#include "tenant/process.hpp"

namespace npumux {
namespace {

template <class... Arguments>
std::pair<int64_t, char*> allocate(Tenant& self, Function malloc, Function free,
                                   const Arguments&... arguments) {
  const auto address = self.call(malloc, arguments...).template first<int64_t>();
  try {
    return {address, self.map_block(address)};
  } catch (const Error&) {
    self.call(free, address);
    throw;
  }
}

void* allocate_on_device(Function malloc, size_t size, aclrtMemMallocPolicy policy) {
  const auto self = tenant();
  const auto [address, data] = allocate(*self, malloc, Function::aclrtFree, size, policy);
  poison(*self, data, size);
  return as_pointer(address);
}

void check_config(const aclrtMallocConfig* config, bool is_pinned) {
  if (config == nullptr) return;
  const auto attributes = Values::each(copy_array(config->attrs, config->numAttrs, "attrs"));
  tenant()->call(Function::check_malloc_config, attributes, is_pinned);
}

std::optional<Region> locate(Tenant& self, const void* pointer) {
  return self.look([&](Mirror& mirror) { return mirror.locate(pointer, 0, "the pointer"); });
}

}  // namespace

PinnedBlock::PinnedBlock(Tenant& self, size_t size) : self_(self) {
  std::tie(address_, data_) =
      allocate(self, Function::aclrtMallocHost, Function::aclrtFreeHost, size);
}

PinnedBlock::~PinnedBlock() {
  if (address_ != 0) ignoring_errors([&] { self_.call(Function::aclrtFreeHost, address_); });
}

DeviceBlock::DeviceBlock(Tenant& self, size_t size)
    : owner_(self.weak_from_this()),
      address_(allocate(self, Function::aclrtMallocAlign32, Function::aclrtFree, size,
                        ACL_MEM_MALLOC_HUGE_FIRST)
                   .first),
      region_(*locate(self, as_pointer(address_))) {}

DeviceBlock::~DeviceBlock() {
  send_if_attached(owner_, Discard{address_, {streams_.begin(), streams_.end()}});
}

int64_t allocate_in_order(Tenant& self, size_t size, aclrtStream stream) {
  const auto address = self.call(Function::malloc_in_order, size, stream).first<int64_t>();
  try {
    self.map_block(address);
  } catch (const Error&) {
    self.send(Discard{address, {as_number(stream)}});
    throw;
  }
  return address;
}

void api::aclrtMalloc(void** devPtr, size_t size, aclrtMemMallocPolicy policy) {
  *devPtr = allocate_on_device(Function::aclrtMalloc, size, policy);
}

void api::aclrtMallocAlign32(void** devPtr, size_t size, aclrtMemMallocPolicy policy) {
  *devPtr = allocate_on_device(Function::aclrtMallocAlign32, size, policy);
}

void api::aclrtMallocWithCfg(void** devPtr, size_t size, aclrtMemMallocPolicy policy,
                             aclrtMallocConfig* cfg) {
  check_config(cfg, false);
  api::aclrtMallocAlign32(devPtr, size, policy);
}

void api::aclrtMallocHost(void** hostPtr, size_t size) {
  const auto self = tenant();
  PinnedBlock block(*self, size);
  *hostPtr = block.data();
  block.release();
}

void api::aclrtMallocHostWithCfg(void** ptr, uint64_t size, aclrtMallocConfig* cfg) {
  check_config(cfg, true);
  api::aclrtMallocHost(ptr, size);
}

void api::aclrtFreeHost(void* hostPtr) {
  const auto self = tenant();
  const auto region = locate(*self, hostPtr);
  self->call(Function::aclrtFreeHost, region && region->data == hostPtr ? region->address : 0);
}

void api::aclrtFreeWithDevSync(void* devPtr) {
  api::aclrtSynchronizeDevice();
  tenant()->call(Function::aclrtFree, devPtr);
}

void api::aclrtFreeHostWithDevSync(void* hostPtr) {
  api::aclrtSynchronizeDevice();
  api::aclrtFreeHost(hostPtr);
}

void api::aclrtPointerGetAttributes(const void* ptr, aclrtPtrAttributes* attributes) {
  const auto self = tenant();
  const int64_t address = self->look([&](Mirror& mirror) { return mirror.translate(ptr, 1); });
  self->call(Function::aclrtPointerGetAttributes, address).store(attributes);
}

}  // namespace npumux
