// Placing physical memory in this process's copy of a reservation. The daemon has the rules.
#include "checking/reports.hpp"
#include "tenant/process.hpp"

namespace npumux {

void api::aclrtMallocPhysical(aclrtDrvMemHandle* handle, size_t size,
                              const aclrtPhysicalMemProp* prop, uint64_t flags) {
  const auto self = tenant();
  int64_t made = 0, segment = 0;
  self->call(Function::aclrtMallocPhysical, size, *prop, flags).store(&made, &segment);
  try {
    // This has the daemon make the file, so that a lack of descriptors is a lack of memory.
    self->open_segment(segment);
  } catch (const Error&) {
    self->call(Function::aclrtFreePhysical, made);
    throw;
  }
  *handle = as_pointer(made);
}

void api::aclrtMapMem(void* virPtr, size_t size, size_t offset, aclrtDrvMemHandle handle,
                      uint64_t flags) {
  const auto self = tenant();
  int64_t segment = 0;
  bool is_blank = false;
  self->call(Function::aclrtMapMem, virPtr, size, offset, handle, flags).store(&segment, &is_blank);
  if (segment == 0) return;
  try {
    const UniqueFd file = self->open_segment(segment);
    const Region region = self->look([&](Mirror& mirror) { return mirror.place(virPtr, file); });
    if (is_blank) poison(*self, region.data, size);
  } catch (const Error&) {
    self->call(Function::aclrtUnmapMem, virPtr);
    throw;
  }
}

}  // namespace npumux
