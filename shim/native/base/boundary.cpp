#include "base/boundary.hpp"

#include <array>
#include <new>
#include <utility>

#include "api.hpp"

namespace npumux {
namespace {

// No destructor, so a call made while the thread or the process exits still works.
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
    case ACL_ERROR_RT_FEATURE_NOT_SUPPORT: return error.code();
    default: return ACLNN_ERR_RUNTIME_ERROR;
  }
}

bool starts_with(std::string_view text, std::string_view start) {
  return text.substr(0, start.size()) == start;
}

bool is_two_phase(std::string_view function) {
  return starts_with(function, "aclnn") || starts_with(function, "aclStft") ||
         starts_with(function, "aclRfft");
}

// torch_npu goes by the last error, and takes 207000 for a mere warning. It would carry on with an
// output that was never written, so a refused operator leaves "no such kernel" there.
aclError remember(const char* function, aclError code, const char* message) {
  std::snprintf(unread_error.data(), unread_error.size(), "%s: %d: %s", function, code, message);
  const bool lacks_kernel = code == ACL_ERROR_RT_FEATURE_NOT_SUPPORT &&
                            (is_two_phase(function) || starts_with(function, "aclop"));
  last_error = lacks_kernel ? ACLNN_ERR_INNER_FIND_KERNEL_ERROR : code;
  return code;
}

}  // namespace

aclError report(const char* function, Codes codes) noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return remember(function, codes == Codes::aclnn ? as_aclnn(error) : error.code(), error.what());
  } catch (const std::bad_alloc&) {
    return remember(function, ACL_ERROR_BAD_ALLOC, "this process is out of host memory");
  } catch (const std::exception& error) {
    return remember(function, ACL_ERROR_RT_INTERNAL_ERROR, error.what());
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
  if (unread_error[0] == '\0') return nullptr;
  handed_out_error = unread_error;
  unread_error[0] = '\0';
  return handed_out_error.data();
}

}  // namespace npumux
