// A tenant's three sockets. It knows how messages travel, and nothing of what they mean.
#pragma once

#include <chrono>
#include <mutex>

#include "transport/control.hpp"
#include "transport/outbox.hpp"

namespace npumux {

using Deadline = std::optional<Clock::time_point>;

std::vector<Variable> settings_in_environment();

class Connection {
 public:
  Connection();

  // Any thread may send, and none ever waits here.
  template <class Request>
  void send(Request&& request) {
    if (!outbox_.send(std::forward<Request>(request))) throw control_.lost();
  }

  // One thread at a time. Empty if the deadline passes first.
  std::vector<Notice> receive(Deadline deadline);

  UniqueFd open_segment(int64_t address);

  bool has_ended() const;

  // In a forked child, whose copy of the socket would hide the parent's exec.
  void abandon() { control_.close(); }

 private:
  void await_daemon(zmq::Socket& socket);
  std::optional<std::vector<Notice>> take_frame();

  Control control_;
  std::mutex control_mutex_;
  Descriptors listeners_;
  zmq::Context context_;
  zmq::Socket commands_;
  Outbox outbox_{commands_};
  zmq::Socket notices_;
  std::string unread_;
  size_t unread_start_ = 0;
};

}  // namespace npumux
