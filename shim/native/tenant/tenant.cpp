#include "tenant/tenant.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>

#include "checking/watches.hpp"
#include "memory/host_registration.hpp"
#include "tenant/process.hpp"

namespace npumux {

thread_local int64_t current_context = 0;
thread_local int64_t held_stream = 0;
thread_local uint32_t last_task = 0;

bool Tenant::synchronize(int64_t target, Deadline deadline) {
  if (held_stream != 0) {
    const auto held = look([](Mirror& mirror) { return mirror.stream(held_stream); });
    if (target == held_stream || target == held.context) {
      fail(ACL_ERROR_RT_PARAM_INVALID, "a callback cannot wait for the stream that waits for it");
    }
  }
  Follow request{0, target};
  std::optional<Reply> record = exchange(request, WaitKind::withdrawn, deadline);
  if (record) results_of(std::move(*record));
  return record.has_value();
}

bool Tenant::is_switched_on(const char* variable) {
  const char* const text = std::getenv(variable);
  return text != nullptr && std::strtol(text, nullptr, 10) != 0;
}

void Tenant::finish_if_blocking(int64_t stream) {
  if (!is_blocking_ || held_stream != 0) return;
  try {
    synchronize(stream);
  } catch (const Error& error) {
    // A captured launch does not run now.
    if (error.code() != ACL_ERROR_RT_STREAM_CAPTURED) throw;
  }
}

std::shared_ptr<const Kernel> Tenant::remembered(Compile& request) {
  if (auto known = kernels_.find(request.spec.data)) return known;
  const auto kernel = compile(request);
  kernels_.add(std::move(request.spec.data), kernel);
  return kernel;
}

std::shared_ptr<const Kernel> Tenant::compile(Compile& request) {
  Kernel compiled{weak_from_this(), 0};
  results_of(*exchange(request, WaitKind::uninterrupted))
      .store(&compiled.id, &compiled.name, &compiled.spans, &compiled.facts);
  // The id is released only when no executor, and no launch on its way, can still use it.
  return std::shared_ptr<const Kernel>(new Kernel(std::move(compiled)), [](const Kernel* unused) {
    const std::unique_ptr<const Kernel> deleter(unused);
    send_if_attached(unused->owner, Release{unused->id});
  });
}

Mirror::Context Tenant::context() {
  // Another thread may close the context between the daemon's answer and the next look.
  constexpr int ATTEMPTS = 100;
  for (int attempt = 0; attempt < ATTEMPTS; ++attempt) {
    const auto found = look([](Mirror& mirror) {
      const Mirror::Context* current = mirror.context(current_context);
      return current ? std::optional(*current) : std::nullopt;
    });
    if (found) return *found;
    call(Function::find_context);
  }
  fail(ACL_ERROR_RT_INTERNAL_ERROR, "the daemon names a context that it has not announced");
}

Target Tenant::target(aclrtStream stream) {
  const Mirror::Context current = context();
  const int64_t handle = stream ? as_number(stream) : current.default_stream;
  if (look([&](Mirror& mirror) { return mirror.stream(handle).context; }) != current.context) {
    fail(ACL_ERROR_RT_STREAM_CONTEXT, "stream ", Hex(handle), " is not in this thread's context");
  }
  if (current.failure) throw *current.failure;
  return {handle, current.device, current.is_capturing};
}

void Tenant::abandon() {
  connection_.abandon();
  abandon_watches();
  make_private(mirror_.registrations);
}

char* Tenant::map_block(int64_t address) {
  const auto block = look([&](Mirror& mirror) { return mirror.block(address, 0, "the block"); });
  if (!look([&](Mirror& mirror) { return mirror.mapping(block.segment); })) {
    const UniqueFd file = connection_.open_segment(block.segment);
    std::shared_ptr<Mapping> mapping;
    try {
      mapping = std::make_shared<Mapping>(file, block.segment_size);
    } catch (const Error&) {
      // Freed blocks stay mapped for reuse, and may be what has used up the address space.
      call(Function::reclaim_memory);
      mapping = std::make_shared<Mapping>(file, block.segment_size);
    }
    look([&](Mirror& mirror) { mirror.adopt(block, mapping); });
  }
  return look(
      [&](Mirror& mirror) { return mirror.locate(as_pointer(address), 0, "the block")->data; });
}

void Tenant::take_credit(int64_t stream) {
  std::unique_lock lock(mutex_);
  wait_until(lock, WaitKind::abandoned, {}, [&] { return mirror_.stream(stream).credits > 0; });
  Mirror::Stream& found = mirror_.stream(stream);
  --found.credits;
  last_task = found.tasks++;
}

int64_t Tenant::origin() {
  thread_local const int64_t thread = syscall(SYS_gettid);
  return thread << 32 | last_task;
}

// How long a wait sleeps before it looks for a cancellation or a signal. The shim's own threads,
// which are in no call, get neither.
Clock::duration Tenant::slice() {
  using namespace std::chrono_literals;
  return this_call.depth > 0 ? 50ms : 1h;
}

void Tenant::allow_cancellation() {
  const ProgramScope scope;
  pthread_testcancel();
}

void Tenant::allow_interruption(Lock& lock) {
  const SignalCheck check_signals = this_call.check_signals;
  lock.unlock();
  const OnExit relock([&] { lock.lock(); });
  allow_cancellation();
  const ProgramScope scope(false);
  if (check_signals) check_signals();
}

// A signal handler may interrupt a sleeping thread and never return. So the right to receive is a
// lease that runs out, and the others sleep on a futex, as a condition variable would wait for it.
void Tenant::receive_or_sleep(Lock& lock, Clock::time_point until) {
  const auto unlocked = [&](const auto& sleep) {
    lock.unlock();
    const OnExit relock([&] { lock.lock(); });
    const ProgramScope scope(false);
    return sleep();
  };
  if (lost_) throw *lost_;
  if (const auto now = Clock::now(); now < receiver_lease_) {
    const auto left = std::chrono::nanoseconds(std::min(until, receiver_lease_) - now).count();
    const timespec timeout{left / std::nano::den, left % std::nano::den};
    const uint32_t seen = receptions_;
    ++sleepers_;
    unlocked([&] { return syscall(SYS_futex, &receptions_, FUTEX_WAIT_PRIVATE, seen, &timeout); });
    --sleepers_;
    return;
  }
  if (!receive()) {
    const auto lease = receiver_lease_ = until + slice();
    const bool is_connected = unlocked([&] { return connection_.sleep_until(until); });
    if (receiver_lease_ != lease) return;
    receiver_lease_ = {};
    if (!receive() && !is_connected) lost_ = connection_.lost();
  }
  ++receptions_;
  if (sleepers_ > 0) syscall(SYS_futex, &receptions_, FUTEX_WAKE_PRIVATE, INT_MAX);
}

// Applies one frame of notices. False if none has come.
bool Tenant::receive() {
  const auto apply = [this](auto& notice) {
    using Kind = std::decay_t<decltype(notice)>;
    if constexpr (std::is_same_v<Kind, Reply>) {
      tickets_.fill(std::move(notice));
    } else if constexpr (std::is_same_v<Kind, EventRecord>) {
      tickets_.fill({notice.ticket, notice.code, notice.message, 0, Values::of(notice.reached_ns)});
    } else if constexpr (std::is_same_v<Kind, Advisory>) {
      dprintf(STDERR_FILENO, "npumux: %s\n", notice.text.c_str());
    } else if constexpr (std::is_same_v<Kind, LaneOpened> || std::is_same_v<Kind, LaneClosed>) {
      connection_.apply(notice);
    } else if constexpr (std::is_same_v<Kind, WatchOpened>) {
      open_watch(weak_from_this(), mirror_, notice);
    } else if constexpr (std::is_same_v<Kind, WatchClosed>) {
      close_watch(notice.watch);
    } else {
      if constexpr (std::is_same_v<Kind, BlockClosed>) close_watches_in(notice.address);
      mirror_.apply(notice);
    }
  };
  try {
    auto notices = connection_.receive();
    if (!notices) return false;
    for (Notice& notice : *notices) std::visit(apply, notice);
  } catch (const std::exception& error) {
    lost_ = Error(ACL_ERROR_RT_INTERNAL_ERROR, join("a notice was lost: ", error.what()));
  }
  return true;
}

Values Tenant::results_of(Reply reply) {
  if (reply.code != ACL_SUCCESS) fail(reply.code, reply.message);
  return std::move(reply.results);
}

}  // namespace npumux
