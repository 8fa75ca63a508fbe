// Lets Ctrl-C end a wait that a Python program makes through `acl` or `npumux`.
//
// Python runs signal handlers only between bytecodes, so a long wait has to run them itself. The
// shim does not link the interpreter: these functions of its stable ABI are found at run time.
#pragma once

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/call_scope.hpp"

namespace npumux {

template <class Result = void, class... Arguments>
Result call_python(const char* name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_DEFAULT, name))(arguments...);
}

// ctypes cannot return an exception, so one that a handler raises is raised again after the call.
inline void run_python_signal_handlers() {
  static void *type, *value, *traceback;
  int (*const raise_again)(void*) = [](void*) {
    call_python("PyErr_Restore", type, value, traceback);
    return -1;
  };
  if (syscall(SYS_gettid) != getpid()) return;  // Only the main thread runs handlers.
  const int interpreter_lock = call_python<int>("PyGILState_Ensure");
  const bool has_raised = call_python<int>("PyErr_CheckSignals") != 0;
  if (has_raised) {
    call_python("PyErr_Fetch", &type, &value, &traceback);
    call_python<int>("Py_AddPendingCall", raise_again, nullptr);
  }
  call_python("PyGILState_Release", interpreter_lock);
  if (has_raised) fail(ACL_ERROR_RT_INTERNAL_ERROR, "a signal ended the wait; the work goes on");
}

inline void begin_python_call() { next_signal_check = run_python_signal_handlers; }

}  // namespace npumux
