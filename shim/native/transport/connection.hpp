// A tenant's sockets. It knows how messages travel, and nothing of what they mean.
#pragma once

#include <mutex>

#include "transport/outbox.hpp"

namespace npumux {

std::vector<Variable> settings_in_environment();

class Connection {
 public:
  Connection();

  // Any thread may send, and none ever waits here.
  template <class Request>
  void send(Request&& request) {
    if (!outbox_.send(std::forward<Request>(request))) throw control_.lost();
  }

  // Returns the next frame's notices, if a whole frame has come. One thread at a time.
  std::optional<std::vector<Notice>> receive();

  template <class LaneNotice>
  void apply(const LaneNotice& notice) {
    outbox_.apply(notice);
  }

  // Sleeps until `receive` may have something, or the time comes. False if the daemon has gone.
  bool sleep_until(Clock::time_point time) const;

  UniqueFd open_segment(int64_t address);

  bool has_ended() const;
  Error lost() const { return control_.lost(); }

  // Closes a forked child's copy of the control socket, which would hide the parent's exec.
  void abandon() { control_.close(); }

 private:
  Control control_;
  std::mutex control_mutex_;
  Descriptors listeners_;
  zmq::Context context_;
  zmq::Socket commands_;
  Lane lane_;
  Outbox outbox_{commands_, lane_};
  zmq::Socket notices_;
  std::string unread_;
  size_t unread_start_ = 0;
};

}  // namespace npumux
