// Queues a compiled kernel, once its operands are known to be this tenant's.
#pragma once

#include <algorithm>

#include "tenant/tenant.hpp"

namespace npumux {

inline Bytes as_bytes(const std::vector<int64_t>& addresses) {
  return {{reinterpret_cast<const char*>(addresses.data()), addresses.size() * sizeof(int64_t)}};
}

inline void check_reach(Tenant& self, int64_t device, int64_t memory, const std::string& name) {
  if (memory != device && memory != HOST)
    self.call(Function::check_peer_access, memory, Bytes{name});
}

inline void check_operands(Tenant& self, const Kernel& kernel,
                           const std::vector<int64_t>& addresses, int64_t device) {
  std::vector<std::pair<int64_t, std::string>> foreign;
  self.look([&](Mirror& mirror) {
    std::string name = "operand ";
    const size_t stem = name.size();
    // A checked aclnn launch ends with its workspace, which is not an operand.
    for (size_t index = 0; index < std::min(addresses.size(), kernel.spans.size()); ++index) {
      if (kernel.spans[index] == 0) continue;
      name.erase(stem).append(to_text(index));
      const int64_t memory = mirror.block(addresses[index], kernel.spans[index], name).device;
      if (memory != device) foreign.emplace_back(memory, name);
    }
  });
  for (const auto& [memory, name] : foreign) check_reach(self, device, memory, name);
}

// Queues a kernel. The arguments are copied, so the caller may destroy them once this returns.
inline void launch(Tenant& self, const Kernel& kernel, const std::vector<int64_t>& addresses,
                   const Bytes& scalars, aclrtStream stream) {
  const int64_t id = kernel.id_in(self);
  const Target target = self.target(stream);
  check_operands(self, kernel, addresses, target.device);
  self.submit(Launch{target.stream, id, as_bytes(addresses), scalars});
}

// Runs a kernel outside any stream, and returns when it has finished.
inline void run_at_once(Tenant& self, const Kernel& kernel, const std::vector<int64_t>& addresses,
                        const Bytes& scalars = {}) {
  check_operands(self, kernel, addresses, self.context().device);
  self.call(Function::run_at_once, kernel.id_in(self), as_bytes(addresses), scalars);
}

}  // namespace npumux
