// Catches faults on watched pages, and passes all others on to the program's own handler.
//
// To let one access through, its page is opened and the instruction is single-stepped. The signal
// functions are wrapped so that the program can neither displace these handlers nor block them.
#include <signal.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <iterator>
#include <utility>

#include "checking/hooks.hpp"
#include "checking/preload/next.hpp"

namespace {

using Action = struct sigaction;
using SetMask = int(int, const sigset_t*, sigset_t*);
using SetHandler = sighandler_t(int, sighandler_t);

#if defined(__x86_64__)

bool is_store(const ucontext_t& context) { return (context.uc_mcontext.gregs[REG_ERR] & 2) != 0; }

bool set_single_step(ucontext_t& context, bool is_on) {
  constexpr greg_t TRAP_FLAG = 0x100;
  greg_t& flags = context.uc_mcontext.gregs[REG_EFL];
  flags = is_on ? flags | TRAP_FLAG : flags & ~TRAP_FLAG;
  return true;
}

#else

// On aarch64 the fault's syndrome is one of the records that follow the registers.
bool is_store(const ucontext_t& context) {
  const auto* next = reinterpret_cast<const char*>(context.uc_mcontext.__reserved);
  for (;;) {
    const auto* record = reinterpret_cast<const esr_context*>(next);
    if (record->head.magic == 0) return false;
    if (record->head.magic == ESR_MAGIC) return (record->esr & 0x40) != 0;
    next += record->head.size;
  }
}

// Only a debugger may single-step there.
bool set_single_step(ucontext_t&, bool) { return false; }

#endif

std::atomic<bool> is_catching{false};
Action program_actions[2];

// The pages that are open for this thread's current instruction. A gather may need many.
struct Step {
  const void* pages[32];
  size_t count;
  uint64_t changes_seen;
};
__attribute__((tls_model("initial-exec"))) thread_local Step step;

int set_action(int number, const Action* action, Action* former) {
  return NEXT(decltype(set_action), "sigaction")(number, action, former);
}

bool is_caught(int number) { return is_catching && (number == SIGSEGV || number == SIGTRAP); }

Action& program_action(int number) { return program_actions[number == SIGTRAP]; }

void pass_on(int number, siginfo_t* info, void* context) {
  const Action action = program_action(number);
  const bool was_sent = info->si_code <= 0;
  if (action.sa_handler == SIG_IGN && was_sent) return;
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
    const Action fatal{};
    set_action(number, &fatal, nullptr);
    // A fault happens again on return, and so leaves a core file that shows its real place.
    if (was_sent || number == SIGTRAP) raise(number);
    return;
  }
  if (static_cast<unsigned>(action.sa_flags) & SA_RESETHAND) program_action(number) = {};
  action.sa_flags& SA_SIGINFO ? action.sa_sigaction(number, info, context)
                              : action.sa_handler(number);
}

// False if the fault is not a watch's doing.
bool let_through(const void* address, ucontext_t& context) {
  const auto size = static_cast<uintptr_t>(getpagesize());
  const auto* page = reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(address) / size * size);
  const auto end = step.pages + step.count;
  if (end == std::end(step.pages) || std::find(step.pages, end, page) != end) return false;
  npumux_touch(address, 1, is_store(context));
  if (!npumux_lift(page, 1)) {
    // Another thread may have closed the watch since the fault, so the access is tried again.
    const uint64_t changes = npumux_watches_closed();
    return std::exchange(step.changes_seen, changes) != changes;
  }
  if (set_single_step(context, true)) {
    step.pages[step.count++] = page;
  } else {
    npumux_restore_later(page, 1);
  }
  return true;
}

bool finish_step(ucontext_t& context) {
  if (step.count == 0) return false;
  set_single_step(context, false);
  while (step.count > 0) npumux_restore(step.pages[--step.count], 1);
  return true;
}

void on_signal(int number, siginfo_t* info, void* saved) {
  auto& context = *static_cast<ucontext_t*>(saved);
  const int error = errno;
  const bool is_ours = number == SIGTRAP
                           ? finish_step(context)
                           : info->si_code == SEGV_ACCERR && let_through(info->si_addr, context);
  errno = error;
  if (is_ours) return;
  finish_step(context);
  pass_on(number, info, saved);
}

int set_mask(SetMask* next, int how, const sigset_t* given, sigset_t* former) {
  if (given == nullptr || how == SIG_UNBLOCK) return next(how, given, former);
  sigset_t mask = *given;
  sigdelset(&mask, SIGSEGV);
  sigdelset(&mask, SIGTRAP);
  return next(how, &mask, former);
}

sighandler_t set_handler(SetHandler* next, int number, sighandler_t handler) {
  if (!is_caught(number)) return next(number, handler);
  Action action{};
  action.sa_handler = handler;
  return std::exchange(program_action(number), action).sa_handler;
}

}  // namespace

extern "C" {

void npumux_catch_faults() {
  if (is_catching) return;
  Action action{};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_NODEFER;
  for (const int number : {SIGSEGV, SIGTRAP}) set_action(number, &action, &program_action(number));
  is_catching = true;
}

int sigaction(int number, const Action* action, Action* former) noexcept {
  if (!is_caught(number)) return set_action(number, action, former);
  const Action current = program_action(number);
  if (action != nullptr) program_action(number) = *action;
  if (former != nullptr) *former = current;
  return 0;
}

sighandler_t signal(int number, sighandler_t handler) noexcept {
  return set_handler(NEXT(SetHandler, "signal"), number, handler);
}

// Programs that are built as strict ISO C call this in place of `signal`.
sighandler_t __sysv_signal(int number, sighandler_t handler) noexcept {
  return set_handler(NEXT(SetHandler, "__sysv_signal"), number, handler);
}

int sigprocmask(int how, const sigset_t* mask, sigset_t* former) noexcept {
  return set_mask(NEXT(SetMask, "sigprocmask"), how, mask, former);
}

int pthread_sigmask(int how, const sigset_t* mask, sigset_t* former) noexcept {
  return set_mask(NEXT(SetMask, "pthread_sigmask"), how, mask, former);
}

}  // extern "C"
