// Protects an ACL call from thread cancellation and from the program's signal handlers.
//
// A call holds locks and changes shared state, so it must not be unwound or entered again at just
// any moment. It therefore holds cancellation off, and marks the places where it holds no lock.
#pragma once

#include <pthread.h>
#include <signal.h>

#include <utility>

#include "base/error.hpp"

namespace npumux {

// Runs the signal handlers that an interpreter has put off, and throws if one of them raises.
using SignalCheck = void (*)();

struct CallState {
  int depth = 0;  // Above 1 only if a signal handler has interrupted a call and made another.
  int cancel_state = PTHREAD_CANCEL_DISABLE;  // The program's own setting.
  SignalCheck check_signals = nullptr;
};

inline thread_local CallState this_call;

// An entry point for Python sets this just before its call begins.
inline thread_local SignalCheck next_signal_check = nullptr;

// Lasts for the whole of a call.
class CallScope {
 public:
  CallScope() {
    pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &cancel_type_);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &this_call.cancel_state);
    this_call.check_signals = std::exchange(next_signal_check, nullptr);
    ++this_call.depth;
  }
  CallScope(const CallScope&) = delete;

  // A thread that asked for asynchronous cancellation may be cancelled in here.
  ~CallScope() noexcept(false) {
    pthread_setcancelstate(std::exchange(this_call, outer_).cancel_state, nullptr);
    pthread_setcanceltype(cancel_type_, nullptr);
  }

 private:
  const CallState outer_ = this_call;
  int cancel_type_;
};

// A part of a call that holds no lock, so that the program's code may run and call ACL.
class ProgramScope {
 public:
  explicit ProgramScope(bool may_cancel = true) {
    if (may_cancel) pthread_setcancelstate(call_.cancel_state, nullptr);
  }
  ProgramScope(const ProgramScope&) = delete;

  ~ProgramScope() {
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
    this_call = call_;
  }

 private:
  const CallState call_ = std::exchange(this_call, {});
};

// Call this before taking a lock that the interrupted call may be holding.
inline void refuse_if_nested() {
  if (this_call.depth > 1) {
    fail(ACL_ERROR_RT_INTERNAL_ERROR, "a signal handler called ACL in the middle of another call");
  }
}

// Runs a function when its scope ends, even if the thread is being cancelled.
template <class Action>
class OnExit {
 public:
  explicit OnExit(Action action) : action_(action) {}
  OnExit(const OnExit&) = delete;
  ~OnExit() { action_(); }

 private:
  Action action_;
};

// Threads that are started in this scope leave the program's signals to the program's threads.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &former_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &former_, nullptr); }

 private:
  sigset_t former_;
};

}  // namespace npumux
