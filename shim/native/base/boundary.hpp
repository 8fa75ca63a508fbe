// The boundary of the C API, where an exception becomes a status and the thread's last error.
#pragma once

#include "aclnn/acl_meta.h"
#include "base/call_scope.hpp"

namespace npumux {

enum class Codes { acl, aclnn, hccl };

// Whether the process has loaded torch_npu.
bool has_torch_npu();

// Throws if the function depends on work that was refused to torch_npu's task queue.
void check_task_queue(const char* function);

// Records the exception that is being handled, and returns its status.
aclError report(const char* function, Codes codes) noexcept;

// Runs a function's body, and returns its status. It is not noexcept, because a thread that is
// cancelled, or exits in a callback, unwinds through here.
template <class Status = aclError, class Body>
Status guarded(const char* function, Codes codes, const Body& body) {
  const CallScope scope;
  try {
    check_task_queue(function);
    body();
    return Status{};
  } catch (const std::exception&) {
    return static_cast<Status>(report(function, codes));
  }
}

// The same, for a function that returns a value in place of a status.
template <class Result, class Body>
Result value_or(const char* function, Result on_failure, const Body& body) {
  Result result = on_failure;
  guarded(function, Codes::acl, [&] { result = body(); });
  return result;
}

}  // namespace npumux
