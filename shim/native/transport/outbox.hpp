// Sends a tenant's messages in order, from any thread, and never waits.
//
// A lone launch goes at once. One that follows closely on another finds the stream busy, so it is
// held and goes with its neighbours: before any other message, or within a millisecond.
#pragma once

#include <chrono>
#include <mutex>
#include <thread>

#include "protocol.hpp"
#include "transport/zmq.hpp"

namespace npumux {

using Clock = std::chrono::steady_clock;

// Goes before each frame.
using FrameLength = uint32_t;

class Outbox {
 public:
  explicit Outbox(zmq::Socket& socket) : socket_(socket) {}
  Outbox(const Outbox&) = delete;
  ~Outbox();

  // Each is false once the daemon has gone.
  bool send(Launch launch);

  template <class Request>
  bool send(const Request& request) {
    const std::string frame = framed(request);
    const std::lock_guard lock(mutex_);
    latest_launch_ = {};
    return flush(frame);
  }

 private:
  template <class Request>
  static std::string framed(const Request& request) {
    return with_length(encode(request, std::string(sizeof(FrameLength), '\0')));
  }

  static std::string with_length(std::string frame);
  bool continues_run(const Launch& launch) const;
  bool flush(std::string_view then = {});
  bool start_timer();
  void set_timer(std::chrono::nanoseconds delay);
  void flush_when_due();

  zmq::Socket& socket_;
  std::mutex mutex_;
  Launches held_;
  Clock::time_point latest_launch_;
  Clock::time_point burst_start_;
  UniqueFd timer_;
  std::thread flusher_;
  bool is_timer_set_ = false;
  bool is_closing_ = false;
};

}  // namespace npumux
