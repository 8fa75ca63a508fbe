#pragma once

#include <cstdint>

namespace npumux {

// Between aclprofStart and aclprofStop, notes when a thread made a launch.
void note_launch(int64_t stream, int64_t origin);

}  // namespace npumux
