// What stream capture needs in the process: each thread's mode, and writing a replay to a file.
#include "tenant/capture.hpp"

#include <cerrno>

#include "base/file.hpp"
#include "tenant/process.hpp"

namespace npumux {
namespace {

thread_local aclmdlRICaptureMode thread_mode = ACL_MODEL_RI_CAPTURE_MODE_GLOBAL;

}  // namespace

Mirror::Context context_for_blocking_call(Tenant& self) {
  const Mirror::Context context = self.context();
  if (context.failure && context.failure->code() == ACL_ERROR_RT_LOST_HEARTBEAT) {
    throw *context.failure;
  }
  if (context.is_capturing) self.call(Function::check_capture_allows, thread_mode);
  return context;
}

void api::aclmdlRICaptureThreadExchangeMode(aclmdlRICaptureMode* mode) {
  if (static_cast<uint32_t>(*mode) > ACL_MODEL_RI_CAPTURE_MODE_RELAXED) {
    fail(ACL_ERROR_RT_PARAM_INVALID, *mode, " is not an aclmdlRICaptureMode");
  }
  std::swap(*mode, thread_mode);
}

// torch_npu asks this for every collective, so the usual answer takes no round trip.
void api::aclmdlRICaptureGetInfo(aclrtStream stream, aclmdlRICaptureStatus* status,
                                 aclmdlRI* modelRI) {
  if (modelRI == nullptr) require(status, "status");
  const auto self = tenant();
  const Mirror::Context context = self->context();
  if (context.failure || self->target(stream).may_capture) {
    self->call(Function::aclmdlRICaptureGetInfo, stream).store(status, modelRI);
  } else {
    Values::of(ACL_MODEL_RI_CAPTURE_STATUS_NONE, 0).store(status, modelRI);
  }
}

void api::aclmdlRIExecuteAsync(aclmdlRI modelRI, aclrtStream stream) {
  const auto self = tenant();
  self->call(Function::aclmdlRIExecuteAsync, modelRI, stream);
  self->finish_if_blocking(stream ? as_number(stream) : self->context().default_stream);
}

void api::aclmdlRIDebugJsonPrint(aclmdlRI modelRI, const char* path, uint32_t) {
  std::string text = "[";
  int64_t next = 0;
  do {
    Bytes page;
    tenant()->call(Function::aclmdlRIDebugJsonPrint, modelRI, next).store(&page, &next);
    text += page.data + (next != 0 ? "" : "\n]\n");
  } while (next != 0);
  const File file = open_file(path, "we");
  if (!file || std::fputs(text.c_str(), file.get()) < 0 || std::fflush(file.get()) != 0) {
    fail(ACL_ERROR_RT_PARAM_INVALID, "cannot write ", path, ": ", std::strerror(errno));
  }
}

}  // namespace npumux
