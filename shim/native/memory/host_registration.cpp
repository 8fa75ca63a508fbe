// Registering the program's own memory, so that engines can reach it.
//
// An engine can map only a memfd. So the pages are copied into a pinned block, which is then mapped
// in their place. Unregistering puts private pages back.
#include "memory/host_registration.hpp"

#include <sys/mman.h>

#include <cerrno>
#include <cinttypes>

#include "base/file.hpp"
#include "memory/memory.hpp"
#include "tenant/process.hpp"

namespace npumux {
namespace {

const auto PAGE_BYTES = static_cast<size_t>(getpagesize());

size_t whole_pages(size_t size) { return (size + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES; }

// Whether all of the range is mapped readable and writable, and private ('p') or shared ('s').
bool is_mapped_as(int64_t start, size_t size, char sharing) {
  const File maps = open_file("/proc/self/maps", "re");
  auto covered = static_cast<uint64_t>(start);
  uint64_t first = 0, end = 0;
  char mode[5];
  while (maps &&
         std::fscanf(maps.get(), "%" SCNx64 "-%" SCNx64 " %4s%*[^\n]", &first, &end, mode) == 3) {
    const bool is_right = mode[0] == 'r' && mode[1] == 'w' && mode[3] == sharing;
    if (is_right && first <= covered && covered < end) covered = end;
  }
  return covered - static_cast<uint64_t>(start) >= size;
}

// The last page may hold the program's other objects, which a sanitizer would not let memcpy read.
__attribute__((no_sanitize("address", "thread"))) void copy_pages(void* to, const void* from,
                                                                  size_t bytes) {
  const auto* words = static_cast<const volatile uint64_t*>(from);
  for (size_t index = 0; index < bytes / 8; ++index)
    static_cast<uint64_t*>(to)[index] = words[index];
}

bool unshare(int64_t start, size_t size) {
  const size_t bytes = whole_pages(size);
  void* copy = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (copy == MAP_FAILED) return false;
  mprotect(as_pointer(start), bytes, PROT_READ | PROT_WRITE);  // A watch may have protected them.
  copy_pages(copy, as_pointer(start), bytes);
  return mremap(copy, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, as_pointer(start)) != MAP_FAILED;
}

Registration share(Tenant& self, void* pointer, size_t size) {
  if (static_cast<size_t>(as_number(pointer)) % PAGE_BYTES != 0) {
    fail(ACL_ERROR_RT_PARAM_INVALID, "ptr must be a multiple of the page size, ", PAGE_BYTES);
  }
  if (!is_mapped_as(as_number(pointer), size, 'p')) {
    fail(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "npumux registers only private, writable memory");
  }
  const size_t bytes = whole_pages(size);
  PinnedBlock block(self, bytes + PAGE_BYTES);
  const auto data = static_cast<size_t>(as_number(block.data()));
  const auto slack = static_cast<int64_t>(whole_pages(data) - data);
  copy_pages(block.data() + slack, pointer, bytes);
  // With an old size of zero it maps the same pages a second time.
  if (mremap(block.data() + slack, 0, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, pointer) ==
      MAP_FAILED) {
    fail(ACL_ERROR_RT_MEMORY_ALLOCATION, "cannot remap the memory: ", std::strerror(errno));
  }
  madvise(pointer, bytes, MADV_DOFORK);
  const Registration shared{size, block.address() + slack, block.address()};
  block.release();
  return shared;
}

int64_t register_memory(void* pointer, size_t size, uint64_t flags) {
  if (size == 0 || size >= DEVICE_ADDRESS_BASE || as_number(pointer) >= DEVICE_ADDRESS_BASE) {
    fail(ACL_ERROR_RT_PARAM_INVALID, "these ", size, " bytes are not a range of host memory");
  }
  if (flags == 0 || (flags & ~(ACL_HOST_REG_MAPPED | ACL_HOST_REG_PINNED)) != 0) {
    fail(flags ? ACL_ERROR_RT_FEATURE_NOT_SUPPORT : ACL_ERROR_RT_PARAM_INVALID,
         "npumux registers memory as mapped, as pinned, or as both");
  }
  const auto self = tenant();
  self->context();
  const auto pinned = self->look([&](Mirror& mirror) {
    mirror.check_unregistered(pointer, size);
    return mirror.locate(pointer, size, "ptr");
  });
  Registration added = pinned ? Registration{size, pinned->address} : share(*self, pointer, size);
  added.is_mapped = (flags & ACL_HOST_REG_MAPPED) != 0;
  self->look([&](Mirror& mirror) { mirror.registrations[as_number(pointer)] = added; });
  return added.address;
}

}  // namespace

void make_private(const Mirror::Registrations& registrations) {
  for (const auto& [start, each] : registrations) {
    if (each.own_block != 0) unshare(start, each.size);
  }
}

void api::aclrtHostRegister(void* ptr, uint64_t size, aclrtHostRegisterType type, void** devPtr) {
  *devPtr = as_pointer(register_memory(ptr, size, type | ACL_HOST_REG_MAPPED));
}

void api::aclrtHostRegisterV2(void* ptr, uint64_t size, uint32_t flag) {
  register_memory(ptr, size, flag);
}

void api::aclrtHostGetDevicePointer(void* pHost, void** pDevice, uint32_t flag) {
  if (flag != 0) fail(ACL_ERROR_INVALID_PARAM, "flag is reserved: give 0, not ", flag);
  tenant()->look([&](Mirror& mirror) {
    const auto* found = mirror.registration(pHost, 1);
    if (found == nullptr || !found->second.is_mapped) {
      fail(ACL_ERROR_RT_PARAM_INVALID, "pHost is not in memory that is registered as mapped");
    }
    *pDevice = as_pointer(found->second.address + as_number(pHost) - found->first);
  });
}

void api::aclrtHostUnregister(void* ptr) {
  const auto self = tenant();
  const auto node =
      self->look([&](Mirror& mirror) { return mirror.registrations.extract(as_number(ptr)); });
  if (!node) fail(ACL_ERROR_HOST_MEMORY_NOT_REGISTERED, "no registered range starts at ptr");
  const Registration& ended = node.mapped();
  if (ended.own_block == 0) return;
  // The program may have unmapped it already.
  if (is_mapped_as(node.key(), ended.size, 's') && !unshare(node.key(), ended.size)) {
    fail(ACL_ERROR_RT_MEMORY_ALLOCATION, "cannot remap the memory: ", std::strerror(errno));
  }
  self->call(Function::aclrtFreeHost, ended.own_block);
}

}  // namespace npumux
