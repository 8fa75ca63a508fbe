// Reads the calling thread's native stack.
#pragma once

#include "protocol.hpp"

namespace npumux {

// The frames, innermost first, that are in neither the toolkit nor the C and C++ libraries.
std::vector<Frame> native_frames();

}  // namespace npumux
