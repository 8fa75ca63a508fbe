#include "tenant/callbacks.hpp"

#include <thread>

#include "tenant/process.hpp"

namespace npumux {
namespace {

// Runs the callback that the daemon's reply describes, and then lets its stream go on.
void run_callback(Tenant& self, const Values& reply, bool is_worker) {
  CallbackReturned returned;
  uintptr_t function = 0;
  void* data = nullptr;
  std::vector<uint32_t> facts;
  reply.store(&returned.callback, &returned.stream, &function, &data, &facts);
  aclrtExceptionInfo* const info =
      facts.empty() ? nullptr : Exceptions::add({facts[0], facts[1], facts[2], facts[3], facts[4]});
  // The thread may exit in the callback, or be cancelled there.
  const OnExit release([&, outer = std::exchange(held_stream, returned.stream)] {
    held_stream = outer;
    if (is_worker) ++self.idle_workers;
    Exceptions::discard(info);
    if (returned.stream != 0) ignoring_errors([&] { self.send(returned); });
  });
  const ProgramScope scope;
  info ? reinterpret_cast<aclrtExceptionInfoCallback>(function)(info)
       : reinterpret_cast<aclrtCallback>(function)(data);
}

void process(Function function, int32_t timeout) {
  const auto self = tenant();
  run_callback(*self, self->call(function, timeout), false);
}

bool keep_a_worker_idle(const std::shared_ptr<Tenant>& self);

// A worker thread's loop. One worker is always kept idle, because a callback may wait for another
// stream, whose own callback then needs a thread.
void work(const std::shared_ptr<Tenant>& self) {
  try {
    for (;;) {
      const Values reply = self->call(Function::take_internal_callback);
      --self->idle_workers;
      keep_a_worker_idle(self);
      run_callback(*self, reply, true);
    }
  } catch (const Error&) {
    // The tenant has detached, or the daemon is gone.
  }
}

bool keep_a_worker_idle(const std::shared_ptr<Tenant>& self) {
  int none = 0;
  if (!self->idle_workers.compare_exchange_strong(none, 1)) return true;
  try {
    const SignalsBlocked blocked;
    std::thread(work, self).detach();
    return true;
  } catch (const std::system_error&) {
    --self->idle_workers;
    return false;
  }
}

std::shared_ptr<Tenant> tenant_with_worker() {
  const auto self = tenant();
  if (!keep_a_worker_idle(self)) fail(ACL_ERROR_RT_MEMORY_ALLOCATION, "cannot start a thread");
  return self;
}

}  // namespace

void api::aclrtProcessReport(int32_t timeout) { process(Function::aclrtProcessReport, timeout); }

void api::aclrtProcessHostFunc(int32_t timeout) {
  process(Function::aclrtProcessHostFunc, timeout);
}

void api::aclrtLaunchHostFunc(aclrtStream stream, aclrtHostFunc fn, void* args) {
  tenant_with_worker()->call(Function::aclrtLaunchHostFunc, stream, fn, args);
}

void api::aclrtSetExceptionInfoCallback(aclrtExceptionInfoCallback callback) {
  tenant_with_worker()->call(Function::aclrtSetExceptionInfoCallback, callback);
}

}  // namespace npumux
