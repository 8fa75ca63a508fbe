// Reads the calling thread's Python stack.
#pragma once

#include "protocol.hpp"

namespace npumux {

// The frames, innermost first, that best say where the program is. Empty if it is not Python.
std::vector<Frame> python_frames();

}  // namespace npumux
