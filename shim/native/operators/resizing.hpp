// Launches an operator whose outputs have shapes that only the run can tell.
#pragma once

#include <array>
#include <optional>

#include "api.hpp"
#include "memory/memory.hpp"
#include "tenant/launch.hpp"

namespace npumux {

// What the engine writes for each resized output: its rank, and then its dims. A negative rank
// means that the output was not asked for, and keeps its shape.
using ShapeNote = std::array<int64_t, 1 + TENSOR_RANK>;
using FoundShapes = std::vector<std::optional<std::vector<int64_t>>>;

// Waits for the run, and returns those shapes. The notes are the kernel's last operand.
inline FoundShapes launch_for_shapes(Tenant& self, const Kernel& kernel,
                                     std::vector<int64_t> addresses, const Bytes& scalars,
                                     aclrtStream stream) {
  DeviceBlock notes(self, kernel.spans.back());
  notes.use_on(self.target(stream).stream);
  const auto slot = static_cast<ptrdiff_t>(kernel.spans.size()) - 1;
  addresses.insert(addresses.begin() + slot, notes.address());
  launch(self, kernel, addresses, scalars, stream);
  api::aclrtSynchronizeStream(stream);

  FoundShapes shapes(kernel.spans.back() / sizeof(ShapeNote));
  const auto* note = reinterpret_cast<const ShapeNote*>(notes.data());
  for (auto& shape : shapes) {
    if (const int64_t rank = std::min<int64_t>(note->front(), TENSOR_RANK); rank >= 0) {
      shape.emplace(note->begin() + 1, note->begin() + 1 + rank);
    }
    ++note;
  }
  return shapes;
}

}  // namespace npumux
