// The Unix socket to the daemon: finding it, the handshake, and questions that carry descriptors.
#pragma once

#include <poll.h>

#include <array>
#include <chrono>

#include "base/error.hpp"
#include "base/unique_fd.hpp"
#include "protocol.hpp"

namespace npumux {

using Clock = std::chrono::steady_clock;

// Like poll, but a signal neither ends it nor extends it. False if the time runs out.
bool poll_until(pollfd* watched, nfds_t count, Clock::time_point deadline);

// The descriptors that came with an answer.
using Descriptors = std::array<UniqueFd, 3>;

// Only one thread may ask at a time.
class Control {
 public:
  Control();

  template <class Answer, class Question>
  Answer ask(const Question& question, int fd_to_send = -1, Descriptors* received = nullptr) {
    send(encode(question), fd_to_send);
    const msgpack::object_handle packet = receive(received);
    const auto [kind, fields] = packet->as<Envelope>();
    if (kind != Answer::KIND) {
      fail(ACL_ERROR_RT_INTERNAL_ERROR, "the daemon in ", directory_, " answered another question");
    }
    return fields.template as<Answer>();
  }

  // Ends the handshake's time limit: a late answer would be taken for the next question's.
  void wait_without_limit() { deadline_ = Clock::time_point::max(); }

  // The error for a connection that has ended, in the daemon's own words if it left any.
  Error lost() const;

  // Waits until a descriptor is readable. Throws if the daemon has gone or is too slow.
  void await(int readable) const;

  int fd() const { return socket_.get(); }
  void close() { socket_ = UniqueFd(); }

 private:
  int connect(const std::string& directory);
  void send(const std::string& packet, int fd);
  msgpack::object_handle receive(Descriptors* received);

  std::string directory_;
  UniqueFd socket_;
  Clock::time_point deadline_ = Clock::now() + std::chrono::seconds(HANDSHAKE_SECONDS);
};

}  // namespace npumux
