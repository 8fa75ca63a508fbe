// A socket to the tenant's engines, on which a launch and its synchronisation can skip the daemon.
//
// The daemon may close a lane at any moment. The launch that is on its way is then sent to the
// daemon too, which knows whether the engine had begun it. Only one thread may call at a time.
#pragma once

#include <optional>

#include "protocol.hpp"
#include "transport/zmq.hpp"

namespace npumux {

class Lane {
 public:
  Lane(const zmq::Context& context, UniqueFd listener);

  void count_launch(int64_t stream);
  // Whether the program has made a habit of waiting for each launch, and does so again now.
  bool is_wanted_for(const Follow& request);
  // Says that this request has asked for a lane. The answer counts only until `leave`.
  void expect(const Follow& request) { asking_ticket_ = request.ticket; }
  void open(const LaneOpened& notice);

  bool is_open() const { return open_.has_value(); }
  bool is_free_for(int64_t stream) const { return open_ && !sent_ && open_->stream == stream; }
  // Sends the launch to the engine. False if it must go to the daemon.
  bool send(const Launches& held, const Follow& request);
  // The ticket of the launch that the engine has just finished, if it has.
  std::optional<int64_t> receive();

  struct Sent {
    LaneLaunch launch;
    Follow request;
  };
  // Stops using the lane. Returns what the engine has not answered.
  std::optional<Sent> leave();

  int fd() const { return socket_.fd(); }

 private:
  zmq::Socket socket_;
  const int64_t patience_;
  int64_t launches_ = 0;  // Since the latest request of another kind.
  int64_t stream_ = 0;    // The latest launch's.
  int64_t streak_ = 0;    // How many launches in a row were each waited for.
  std::optional<int64_t> asking_ticket_;
  std::optional<LaneOpened> open_;  // Its number is that of the next launch.
  std::optional<Sent> sent_;
};

}  // namespace npumux
