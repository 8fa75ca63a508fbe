// This process as the daemon's tenant: calls, commands and waits, from any number of threads.
//
// There is no receiving thread, since each hop costs a wake-up. One waiting thread reads the
// notices for all of them, and no lock is held while it sleeps.
#pragma once

#include <atomic>

#include "api.hpp"
#include "base/call_scope.hpp"
#include "checking/sites.hpp"
#include "profiling/aclprof.hpp"
#include "tenant/kernel_cache.hpp"
#include "tenant/mirror.hpp"
#include "tenant/ticket_pool.hpp"
#include "transport/connection.hpp"

namespace npumux {

using Deadline = std::optional<Clock::time_point>;

// The calling thread's current context.
extern thread_local int64_t current_context;

// The stream that waits for the callback which this thread is running, if any.
extern thread_local int64_t held_stream;

// The id of the latest command that this thread has queued.
extern thread_local uint32_t last_task;

// A stream of the current context that is about to be given a command.
struct Target {
  int64_t stream;
  int64_t device;
  bool may_capture;
};

class Tenant : public std::enable_shared_from_this<Tenant> {
 public:
  // Asks the daemon to serve a function, and returns its outputs.
  template <class... Arguments>
  Values call(Function function, const Arguments&... arguments) {
    Call request{0, static_cast<int64_t>(function), current_context, Values::of(arguments...),
                 static_cast<int64_t>(pthread_self())};
    Reply reply = *exchange(request, wait_kind(function));
    current_context = reply.context;
    return results_of(std::move(reply));
  }

  // Queues a command. It waits only if the stream is full.
  template <class Command>
  void submit(Command command) {
    take_credit(command.stream);
    if constexpr (std::is_same_v<Command, Launch>) {
      command.origin = origin();
      note_launch(command.stream, command.origin);
    }
    const int64_t stream = command.stream;
    send(std::move(command));
    if constexpr (std::is_same_v<Command, Launch>) finish_if_blocking(stream);
  }

  // Under ASCEND_LAUNCH_BLOCKING a launch returns once it is done, with its own failure.
  void finish_if_blocking(int64_t stream);

  template <class Request>
  void send(Request&& request) {
    const auto site = is_checked_ ? sites_.announce(connection_) : Lock();
    connection_.send(std::forward<Request>(request));
  }

  bool is_checked() const { return is_checked_; }
  bool is_strict() const { return is_strict_; }

  // Returns once the daemon has served all that this thread has sent.
  void catch_up() { call(Function::aclrtGetDeviceCount); }

  // Tells the checker something, ahead of whatever another process does next. A fault in the middle
  // of a call cannot wait for that, since the call may hold the lock.
  template <class Request>
  void report(const Request& request) {
    send(request);
    if (this_call.depth <= 1) catch_up();
  }

  // Waits for the event record that follows the work of a stream, a context or an event.
  // False if the deadline comes first, which cancels nothing.
  bool synchronize(int64_t target, Deadline deadline = std::nullopt);

  template <class Spec>
  std::shared_ptr<const Kernel> kernel(const Spec& spec) {
    Compile request;
    request.form = std::is_same_v<Spec, ModelCall> ? FORM_MODEL : FORM_PACKED;
    if constexpr (std::is_same_v<Spec, ImageCall>) request.form = FORM_IMAGE;
    request.spec.data.reserve(USUAL_SPEC_BYTES);
    pack_onto(request.spec.data, spec);
    return remembered(request);
  }

  std::shared_ptr<const Kernel> compile(Compile& request);

  // Runs the function on the mirror, under the lock.
  template <class Reader>
  auto look(const Reader& reader) {
    const std::lock_guard lock(mutex_);
    if (lost_) throw *lost_;
    return reader(mirror_);
  }

  Mirror::Context context();
  Target target(aclrtStream stream);

  // Maps the segment of a new block, unless it is mapped already. Returns the block's first byte.
  char* map_block(int64_t address);
  UniqueFd open_segment(int64_t segment) { return connection_.open_segment(segment); }

  bool is_lost() const { return connection_.has_ended(); }

  // A fork holds this lock, so that the child finds the mirror in a consistent state.
  std::mutex& mutex() { return mutex_; }
  // Cuts a forked child off from its parent's connection and memory.
  void abandon();

  std::atomic<int> idle_workers{0};

 private:
  static constexpr size_t USUAL_SPEC_BYTES = 128;

  using Lock = std::unique_lock<std::mutex>;

  template <class Request>
  std::optional<Reply> exchange(Request& request, WaitKind kind, Deadline deadline = {}) {
    if (kind == WaitKind::withdrawn) allow_cancellation();
    Lock lock(mutex_);
    TicketPool::Ticket ticket(tickets_);
    request.ticket = ticket.id();
    send(std::as_const(request));
    // This runs however the wait ends: by a timeout, an exception or the thread's cancellation.
    bool must_withdraw = kind == WaitKind::withdrawn;
    const OnExit withdraw([&] {
      if (must_withdraw) ignoring_errors([&] { send(Unfollow{ticket.id()}); });
    });
    wait_until(lock, kind, deadline, [&] { return ticket.answer().has_value(); });
    must_withdraw &= !ticket.answer();
    return std::move(ticket.answer());
  }

  template <class Condition>
  void wait_until(Lock& lock, WaitKind kind, Deadline deadline, const Condition& holds) {
    while (!holds() && (!deadline || Clock::now() < *deadline)) {
      const auto until =
          std::min(Clock::now() + slice(), deadline.value_or(Clock::time_point::max()));
      while (!holds() && Clock::now() < until) receive_or_sleep(lock, until);
      if (!holds() && kind != WaitKind::uninterrupted) allow_interruption(lock);
    }
  }

  std::shared_ptr<const Kernel> remembered(Compile& request);
  void receive_or_sleep(Lock& lock, Clock::time_point until);
  bool receive();
  static Clock::duration slice();
  static void allow_cancellation();
  static void allow_interruption(Lock& lock);
  void take_credit(int64_t stream);
  static bool is_switched_on(const char* variable);
  static int64_t origin();
  static Values results_of(Reply reply);

  const bool is_blocking_ = is_switched_on("ASCEND_LAUNCH_BLOCKING");
  const bool is_strict_ = is_switched_on("NPUMUX_STRICT");
  const bool is_checked_ = asks_for_check();
  Connection connection_;
  Sites sites_;
  std::mutex mutex_;
  Clock::time_point receiver_lease_{};  // Until when some thread is watching the notice socket.
  uint32_t receptions_ = 0;             // A futex, on which the other waiting threads sleep.
  int sleepers_ = 0;
  std::optional<Error> lost_;
  Mirror mirror_;
  TicketPool tickets_;
  KernelCache kernels_;
};

}  // namespace npumux
