// Sends a tenant's messages in order, from any thread, and never waits.
//
// A single launch is sent at once. Launches that come in quick succession are batched into one
// message, which is sent before any other message, or else within a millisecond.
#pragma once

#include <mutex>
#include <thread>

#include "transport/control.hpp"
#include "transport/zmq.hpp"

namespace npumux {

// Each frame starts with its length in bytes.
using FrameLength = uint32_t;

class Outbox {
 public:
  explicit Outbox(zmq::Socket& socket) : socket_(socket) {}
  Outbox(const Outbox&) = delete;
  ~Outbox();

  // Both return false once the daemon has gone.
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
