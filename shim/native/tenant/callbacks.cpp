// Running the program's callbacks. The daemon decides when, and on which thread.
#include <csignal>
#include <thread>

#include "base/registry.hpp"
#include "tenant/process.hpp"

namespace npumux {
namespace {

struct ExceptionInfo {
  static constexpr const char* KIND = "exception (it lasts only during the callback)";
  uint32_t task, stream, thread, device, code;
};

using Exceptions = Registry<aclrtExceptionInfo, ExceptionInfo>;

class Callback {
 public:
  explicit Callback(const Values& instructions) {
    instructions.store(&id_, &held_, &function_, &data_, &exception_);
  }

  void run() const {
    const int64_t outer = std::exchange(held_stream, held_);
    if (exception_.empty()) {
      reinterpret_cast<aclrtCallback>(function_)(data_);
    } else {
      const auto& facts = exception_;
      auto* info = Exceptions::add({facts[0], facts[1], facts[2], facts[3], facts[4]});
      reinterpret_cast<aclrtExceptionInfoCallback>(function_)(info);
      Exceptions::remove(info);
    }
    held_stream = outer;
  }

  void release_stream(Tenant& self) const {
    if (held_ != 0) self.send(CallbackReturned{held_, id_});
  }

 private:
  int64_t id_ = 0;
  int64_t held_ = 0;
  uintptr_t function_ = 0;
  void* data_ = nullptr;
  std::vector<uint32_t> exception_;
};

void process(Function function, int32_t timeout) {
  const auto self = tenant();
  const Callback callback(self->call(function, timeout));
  callback.run();
  callback.release_stream(*self);
}

bool keep_a_worker_idle(const std::shared_ptr<Tenant>& self);

// One worker is always idle, so a callback that waits for another stream's cannot hold that up.
void work(const std::shared_ptr<Tenant>& self) {
  try {
    for (;;) {
      const Callback callback(self->call(Function::take_internal_callback));
      --self->idle_workers;
      keep_a_worker_idle(self);
      callback.run();
      ++self->idle_workers;
      callback.release_stream(*self);
    }
  } catch (const Error&) {
    // The tenant has detached, or the daemon is gone.
  }
}

bool keep_a_worker_idle(const std::shared_ptr<Tenant>& self) {
  int none = 0;
  if (!self->idle_workers.compare_exchange_strong(none, 1)) return true;
  // The program's signals must go to the program's threads.
  sigset_t all, former;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &former);
  bool is_started = true;
  try {
    std::thread(work, self).detach();
  } catch (const std::system_error&) {
    is_started = false;
    --self->idle_workers;
  }
  pthread_sigmask(SIG_SETMASK, &former, nullptr);
  return is_started;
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

uint32_t api::aclrtGetTaskIdFromExceptionInfo(const aclrtExceptionInfo* info) {
  return Exceptions::get(info)->task;
}

uint32_t api::aclrtGetStreamIdFromExceptionInfo(const aclrtExceptionInfo* info) {
  return Exceptions::get(info)->stream;
}

uint32_t api::aclrtGetThreadIdFromExceptionInfo(const aclrtExceptionInfo* info) {
  return Exceptions::get(info)->thread;
}

uint32_t api::aclrtGetDeviceIdFromExceptionInfo(const aclrtExceptionInfo* info) {
  return Exceptions::get(info)->device;
}

uint32_t api::aclrtGetErrorCodeFromExceptionInfo(const aclrtExceptionInfo* info) {
  return Exceptions::get(info)->code;
}

}  // namespace npumux
