// The Unix socket to the daemon: finding it, the handshake, and questions that carry descriptors.
#pragma once

#include <array>

#include "base/error.hpp"
#include "base/unique_fd.hpp"
#include "protocol.hpp"

namespace npumux {

// Those that came with an answer.
using Descriptors = std::array<UniqueFd, 2>;

// One question at a time.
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

  // After the handshake a late answer must not be taken for the next question's.
  void wait_without_limit();

  // The error for a connection that has ended, in the daemon's own words if it left any.
  Error lost() const;

  const std::string& directory() const { return directory_; }
  int fd() const { return socket_.get(); }
  void close() { socket_ = UniqueFd(); }

 private:
  bool connect(const std::string& directory);
  void limit_waits(time_t seconds);
  void send(const std::string& packet, int fd);
  msgpack::object_handle receive(Descriptors* received);

  std::string directory_;
  UniqueFd socket_;
};

}  // namespace npumux
