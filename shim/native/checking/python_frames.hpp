// Reads the calling thread's Python stack.
#pragma once

#include "protocol.hpp"

namespace npumux {

// The frames, innermost first, that best say where the program is. Empty if it is not Python.
std::vector<Frame> python_frames();

// Whether this is a thread that runs no Python, in a program that does.
bool is_python_worker();

}  // namespace npumux
