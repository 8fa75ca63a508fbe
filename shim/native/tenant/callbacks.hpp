// Running the program's callbacks. The daemon decides when, and on which thread.
#pragma once

#include "api.hpp"
#include "base/registry.hpp"

namespace npumux {

struct ExceptionInfo {
  static constexpr const char* KIND = "exception (it lasts only during the callback)";
  uint32_t task, stream, thread, device, code;
};

using Exceptions = Registry<aclrtExceptionInfo, ExceptionInfo>;

}  // namespace npumux
