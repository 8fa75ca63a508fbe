// Setting the current context, queueing commands on events, and waiting for streams and events.
#include "tenant/process.hpp"

namespace npumux {
namespace {

constexpr int32_t FOREVER = -1;

void synchronize(Tenant& self, int64_t target, int32_t timeout_ms, aclError on_timeout) {
  if (timeout_ms == 0 || timeout_ms < FOREVER) {
    fail(ACL_ERROR_RT_PARAM_INVALID, "the timeout is ", timeout_ms,
         ": give milliseconds from 1, or -1 for none");
  }
  Deadline deadline;
  if (timeout_ms != FOREVER) deadline = Clock::now() + std::chrono::milliseconds(timeout_ms);
  if (!self.synchronize(target, deadline)) {
    fail(on_timeout, "the work was not done in ", timeout_ms, " ms, and goes on");
  }
}

EventOpened live_event(Tenant& self, aclrtEvent event) {
  return self.look([&](Mirror& mirror) { return mirror.event(as_number(event)); });
}

}  // namespace

void api::aclrtSetCurrentContext(aclrtContext context) {
  if (!tenant()->look(
          [&](Mirror& mirror) { return mirror.context(as_number(context)) != nullptr; })) {
    fail(ACL_ERROR_RT_PARAM_INVALID, Hex(context), " is not a live context of this process");
  }
  current_context = as_number(context);
}

// These two wait for an answer only where the daemon may refuse them.
void api::aclrtRecordEvent(aclrtEvent event, aclrtStream stream) {
  const auto self = tenant();
  const int64_t handle = live_event(*self, event).event;
  const Target target = self->target(stream);
  if (target.may_capture) {
    self->call(Function::aclrtRecordEvent, event, stream);
  } else {
    self->submit(RecordEvent{target.stream, handle});
  }
}

void api::aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event) {
  const auto self = tenant();
  const bool is_waitable = live_event(*self, event).waitable;
  const Target target = self->target(stream);
  if (target.may_capture || !is_waitable) {
    self->call(Function::aclrtStreamWaitEvent, stream, event);
  } else {
    self->submit(WaitEvent{target.stream, as_number(event)});
  }
}

void api::aclrtSynchronizeDeviceWithTimeout(int32_t timeout) {
  const auto self = tenant();
  synchronize(*self, self->context().context, timeout, ACL_ERROR_RT_STREAM_SYNC_TIMEOUT);
}

// Unlike a launch, it takes a stream of any context.
void api::aclrtSynchronizeStreamWithTimeout(aclrtStream stream, int32_t timeout) {
  const auto self = tenant();
  const int64_t handle = stream ? as_number(stream) : self->context().default_stream;
  self->look([&](Mirror& mirror) { mirror.stream(handle); });
  synchronize(*self, handle, timeout, ACL_ERROR_RT_STREAM_SYNC_TIMEOUT);
}

void api::aclrtSynchronizeEventWithTimeout(aclrtEvent event, int32_t timeout) {
  const auto self = tenant();
  synchronize(*self, live_event(*self, event).event, timeout, ACL_ERROR_RT_EVENT_SYNC_TIMEOUT);
}

}  // namespace npumux
