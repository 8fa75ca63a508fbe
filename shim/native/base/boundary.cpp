#include "base/boundary.hpp"

#include <dlfcn.h>
#include <sys/prctl.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <new>
#include <utility>

#include "api.hpp"
#include "protocol.hpp"

namespace npumux {
namespace {

// An error's message. It has no destructor, so calls still work while a thread or process exits.
using Text = std::array<char, 1024>;
thread_local Text unread_error;
thread_local Text handed_out_error;
thread_local aclError last_error = ACL_SUCCESS;

aclnnStatus as_aclnn(const Error& error) {
  if (dynamic_cast<const NullError*>(&error) != nullptr) return ACLNN_ERR_PARAM_NULLPTR;
  switch (error.code()) {
    case ACL_ERROR_INVALID_PARAM:
    case ACL_ERROR_RT_PARAM_INVALID:
    case ACLNN_ERR_PARAM_INVALID: return ACLNN_ERR_PARAM_INVALID;
    case ACLNN_ERR_INNER_NULLPTR:
    case ACL_ERROR_RT_FEATURE_NOT_SUPPORT: return error.code();
    default: return ACLNN_ERR_RUNTIME_ERROR;
  }
}

aclError as_status(const Error& error, Codes codes) {
  if (codes == Codes::aclnn) return as_aclnn(error);
  if (codes == Codes::acl) return error.code();
  return dynamic_cast<const NullError*>(&error) ? HCCL_E_PTR : hccl_result(error.code());
}

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::any_of(starts.begin(), starts.end(),
                     [&](std::string_view start) { return text.substr(0, start.size()) == start; });
}

bool is_two_phase(std::string_view function) {
  return starts_with_any(function, {"aclnn", "aclStft", "aclRfft"});
}

// Whether a function queues work, or tells the host of its results.
bool is_work(std::string_view function) {
  return is_two_phase(function) ||
         starts_with_any(function, {"aclopCompileAndExecute", "aclmdlRIExecute", "aclrtMemcpy",
                                    "aclrtMemset", "aclrtValue", "aclrtRecordEvent",
                                    "aclrtStreamWaitEvent", "aclrtSynchronize", "aclrtStreamQuery",
                                    "aclrtQueryEvent", "aclrtEventElapsedTime"}) ||
         starts_with_any(function, {"HcclAll", "HcclReduce", "HcclBroadcast", "HcclScatter",
                                    "HcclSend", "HcclRecv", "HcclBa", "HcclGroupEnd"});
}

// torch_npu launches from a thread of its own, its task queue. If a launch fails there, the thread
// ends, and torch_npu silently drops all later work. So the queue is never told of a failure. The
// first one is kept here, and all later work on the other threads fails with it.
std::atomic<const Error*> queue_failure{nullptr};

bool is_task_queue() {
  std::array<char, 16> name{};
  prctl(PR_GET_NAME, name.data());
  return std::string_view(name.data()) == "acl_thread" && has_torch_npu();
}

void keep_queue_failure(aclError code, const char* cause) {
  static const Error* const first =
      new Error(code, join(cause, " (this stopped torch_npu's task queue, for the rest of the ",
                           "process; TASK_QUEUE_ENABLE=0 raises at the call itself)"));
  queue_failure = first;
}

// torch_npu goes by the last error, and only warns of 207000. It would carry on with an output that
// was never written, so a refusal leaves a code there that makes it raise.
aclError as_last_error(const char* function, aclError code) {
  if (code != ACL_ERROR_RT_FEATURE_NOT_SUPPORT) return code;
  if (is_two_phase(function) || starts_with_any(function, {"aclop"}))
    return ACLNN_ERR_INNER_FIND_KERNEL_ERROR;
  if (std::string_view(function) == "aclmdlRIGetId") return code;  // NPUGraph works without an id.
  return has_torch_npu() ? ACL_ERROR_FEATURE_UNSUPPORTED : code;
}

aclError remember(const char* function, aclError code, const char* message) {
  std::snprintf(unread_error.data(), unread_error.size(), "%s: %d: %s", function, code, message);
  last_error = as_last_error(function, code);
  if (!is_work(function) || !is_task_queue()) return code;
  keep_queue_failure(last_error, unread_error.data());
  return ACL_SUCCESS;
}

}  // namespace

bool has_torch_npu() { return dlopen("libtorch_npu.so", RTLD_LAZY | RTLD_NOLOAD) != nullptr; }

void check_task_queue(const char* function) {
  const Error* const failure = queue_failure;
  if (failure != nullptr && is_work(function)) throw *failure;
}

aclError report(const char* function, Codes codes) noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return remember(function, as_status(error, codes), error.what());
  } catch (const std::bad_alloc&) {
    return remember(function, codes == Codes::hccl ? HCCL_E_MEMORY : ACL_ERROR_BAD_ALLOC,
                    "this process is out of host memory");
  } catch (const std::exception& error) {
    return remember(function, codes == Codes::hccl ? HCCL_E_INTERNAL : ACL_ERROR_RT_INTERNAL_ERROR,
                    error.what());
  }
}

extern "C" aclError npumux_refuse(const char* function) {
  return remember(function, ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
                  is_two_phase(function)
                      ? "npumux does not implement this operator (see \"Adding an "
                        "operator\" in its docs/guides/pytorch.md)"
                      : "npumux does not implement this");
}

int api::aclrtPeekAtLastError(aclrtLastErrLevel level) {
  if (level != ACL_RT_THREAD_LEVEL)
    fail(ACL_ERROR_INVALID_PARAM, "level must be 0, for the thread");
  return last_error;
}

int api::aclrtGetLastError(aclrtLastErrLevel level) {
  api::aclrtPeekAtLastError(level);
  return std::exchange(last_error, ACL_SUCCESS);
}

const char* api::aclGetRecentErrMsg() {
  // The task queue asks as it ends, which an error of torch_npu's own can still make it do.
  if (is_task_queue()) keep_queue_failure(ACL_ERROR_RT_INTERNAL_ERROR, "a queued task failed");
  if (unread_error[0] == '\0') return nullptr;
  handed_out_error = unread_error;
  unread_error[0] = '\0';
  return handed_out_error.data();
}

}  // namespace npumux
