// The Unix socket to the daemon: finding it, the handshake, and questions that carry descriptors.
#pragma once

#include "error.hpp"
#include "protocol.hpp"
#include "unique_fd.hpp"

namespace npumux {

// One question at a time.
class Control {
 public:
  Control();

  template <class Answer, class Question>
  Answer ask(const Question& question, int fd_to_send = -1, UniqueFd* received = nullptr) {
    send(encode(question), fd_to_send);
    return read<Answer>(received);
  }

  template <class Answer>
  Answer read(UniqueFd* received = nullptr) {
    const msgpack::object_handle packet = receive(received);
    return packet->as<Envelope>().second.as<Answer>();
  }

  // After the handshake a late answer must not be taken for the next question's.
  void wait_without_limit();

  // The error for a connection that has ended, in the daemon's own words if it left any.
  Error lost() const;

  std::string socket_path(const char* name) const;
  int fd() const { return socket_.get(); }
  void close() { socket_ = UniqueFd(); }

 private:
  bool connect(const std::string& directory);
  void limit_waits(time_t seconds);
  void send(const std::string& packet, int fd);
  msgpack::object_handle receive(UniqueFd* received);

  std::string directory_;
  UniqueFd directory_fd_;
  UniqueFd socket_;
};

}  // namespace npumux
