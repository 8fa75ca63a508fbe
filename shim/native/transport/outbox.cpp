#include "transport/outbox.hpp"

#include <sys/timerfd.h>

#include <algorithm>

#include "base/call_scope.hpp"

namespace npumux {
namespace {

// How long a batch waits for more launches: about the round trip of one launch to an engine.
constexpr Clock::duration HOLD = std::chrono::microseconds(200);

// In a long burst a batch waits longer, so that the daemon is woken less often.
constexpr Clock::duration LONGEST_HOLD = std::chrono::milliseconds(1);
constexpr int HOLDS_A_BURST = 8;

}  // namespace

Outbox::~Outbox() {
  if (!flusher_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    is_closing_ = true;
    set_timer(std::chrono::nanoseconds(1));
  }
  flusher_.join();
}

bool Outbox::send(Launch launch) {
  const std::lock_guard lock(mutex_);
  const Clock::time_point now = Clock::now();
  const bool is_close = now - std::exchange(latest_launch_, now) < HOLD;
  if (!is_close) burst_start_ = now;
  const bool is_small = launch.addresses.data.size() + launch.scalars.data.size() < BYTES_A_COMMAND;
  const bool is_worth_holding = is_close || lane_.is_free_for(launch.stream);
  lane_.count_launch(launch.stream);
  if (!is_worth_holding || !is_small || !start_timer()) return flush(framed(launch));

  if (!held_.kernels.empty() && !continues_run(launch) && !flush()) return false;
  if (held_.kernels.empty()) {
    held_.stream = launch.stream;
    held_.origin = launch.origin;
  }
  if (!is_timer_set_) {
    set_timer(std::clamp((now - burst_start_) / HOLDS_A_BURST, HOLD, LONGEST_HOLD));
  }
  held_.kernels.push_back(launch.kernel);
  held_.addresses.push_back(std::move(launch.addresses));
  held_.scalars.push_back(std::move(launch.scalars));
  return true;
}

bool Outbox::send(Follow request) {
  const std::lock_guard lock(mutex_);
  latest_launch_ = {};
  if (lane_.send(held_, request)) {
    forget_held();
    set_timer({});
    return true;
  }
  request.wants_lane = lane_.is_wanted_for(request);
  const bool is_sent = flush(framed(request));
  if (request.wants_lane) lane_.expect(request);
  return is_sent;
}

void Outbox::apply(const LaneOpened& notice) {
  const std::lock_guard lock(mutex_);
  lane_.open(notice);
}

// The tenant may have left this lane already, and be asking for the next.
void Outbox::apply(const LaneClosed&) {
  const std::lock_guard lock(mutex_);
  if (lane_.is_open()) leave_lane();
}

std::optional<int64_t> Outbox::receive_from_lane() {
  const std::lock_guard lock(mutex_);
  return lane_.receive();
}

std::string Outbox::with_length(std::string frame) {
  if (frame.size() - sizeof(FrameLength) > MESSAGE_BYTES) {
    fail(ACL_ERROR_INVALID_PARAM, "the call's arguments take more than ", MESSAGE_BYTES, " bytes");
  }
  const auto length = static_cast<FrameLength>(frame.size() - sizeof(FrameLength));
  std::memcpy(frame.data(), &length, sizeof length);
  return frame;
}

bool Outbox::continues_run(const Launch& launch) const {
  const auto count = static_cast<int64_t>(held_.kernels.size());
  return launch.stream == held_.stream && launch.origin == held_.origin + count &&
         count < LAUNCHES_A_MESSAGE;
}

bool Outbox::flush(std::string_view then) {
  if (held_.kernels.empty()) return then.empty() || (leave_lane() && socket_.send(then));
  const bool is_sent = leave_lane() && socket_.send(framed(held_).append(then));
  forget_held();
  if (!then.empty()) set_timer({});
  return is_sent;
}

bool Outbox::leave_lane() {
  const auto unanswered = lane_.leave();
  return !unanswered || socket_.send(framed(unanswered->launch) + framed(unanswered->request));
}

void Outbox::forget_held() {
  held_.kernels.clear();
  held_.addresses.clear();
  held_.scalars.clear();
}

// Starts the thread that sends overdue batches. If that fails, launches are not batched.
bool Outbox::start_timer() {
  if (flusher_.joinable()) return true;
  const StandardDescriptorsReserved reserved;
  timer_ = UniqueFd(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC));
  if (!timer_) return false;
  const SignalsBlocked blocked;
  try {
    flusher_ = std::thread(&Outbox::flush_when_due, this);
  } catch (const std::system_error&) {
  }
  return flusher_.joinable();
}

// A delay of zero stops the timer.
void Outbox::set_timer(std::chrono::nanoseconds delay) {
  is_timer_set_ = delay.count() != 0;
  const itimerspec once{{}, {0, delay.count()}};
  timerfd_settime(timer_.get(), 0, &once, nullptr);
}

void Outbox::flush_when_due() {
  uint64_t expirations = 0;
  while (TEMP_FAILURE_RETRY(read(timer_.get(), &expirations, sizeof expirations)) > 0) {
    const std::lock_guard lock(mutex_);
    if (is_closing_) return;
    is_timer_set_ = false;
    try {
      flush();
    } catch (const std::bad_alloc&) {
      set_timer(HOLD);
    }
  }
}

}  // namespace npumux
