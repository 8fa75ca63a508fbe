// Sends a tenant's messages in order, from any thread, and never waits.
//
// A single launch is sent at once. Launches that come in quick succession are batched into one
// message, which is sent before any other message, or else within a millisecond. While a lane is
// open, a single launch is held too, so that it can go there with its synchronisation.
#pragma once

#include <mutex>
#include <thread>

#include "transport/control.hpp"
#include "transport/lane.hpp"

namespace npumux {

// Each frame starts with its length in bytes.
using FrameLength = uint32_t;

class Outbox {
 public:
  Outbox(zmq::Socket& socket, Lane& lane) : socket_(socket), lane_(lane) {}
  Outbox(const Outbox&) = delete;
  ~Outbox();

  // These return false once the daemon has gone.
  bool send(Launch launch);
  bool send(Follow request);

  template <class Request>
  bool send(const Request& request) {
    const std::string frame = framed(request);
    const std::lock_guard lock(mutex_);
    latest_launch_ = {};
    return flush(frame);
  }

  void apply(const LaneOpened& notice);
  void apply(const LaneClosed& notice);
  // The ticket of a synchronisation that an engine has answered, if there is one.
  std::optional<int64_t> receive_from_lane();

 private:
  template <class Request>
  static std::string framed(const Request& request) {
    return with_length(encode(request, std::string(sizeof(FrameLength), '\0')));
  }

  static std::string with_length(std::string frame);
  bool continues_run(const Launch& launch) const;
  bool flush(std::string_view then = {});
  bool leave_lane();
  void forget_held();
  bool start_timer();
  void set_timer(std::chrono::nanoseconds delay);
  void flush_when_due();

  zmq::Socket& socket_;
  Lane& lane_;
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
