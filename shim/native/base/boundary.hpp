// No exception crosses into the caller: it becomes a status and the thread's recent error.
#pragma once

#include "aclnn/acl_meta.h"
#include "base/error.hpp"

namespace npumux {

enum class Codes { acl, aclnn };

// Call it while handling an exception. Returns the status for it.
aclError report(const char* function, Codes codes) noexcept;

// Not noexcept: a thread that is cancelled, or exits in a callback, unwinds through here.
template <class Body>
aclError guarded(const char* function, Codes codes, const Body& body) {
  try {
    body();
    return ACL_SUCCESS;
  } catch (const std::exception&) {
    return report(function, codes);
  }
}

template <class Result, class Body>
Result value_or(const char* function, Result on_failure, const Body& body) {
  Result result = on_failure;
  guarded(function, Codes::acl, [&] { result = body(); });
  return result;
}

}  // namespace npumux
