// The little of ZeroMQ that the shim uses. pyzmq's wheel has no header, and gives its library a
// hashed name, so the library is found at run time and its functions are declared here.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/unique_fd.hpp"

namespace npumux::zmq {

class Context {
 public:
  Context();
  void* get() const { return handle_.get(); }

 private:
  std::unique_ptr<void, void (*)(void*)> handle_;
};

// A stream is raw bytes from one peer. A router exchanges whole messages with named peers.
enum class Type { router = 6, stream = 11 };

// A socket whose peers connect to the listener. It never blocks. Only one thread may use it at a
// time.
class Socket {
 public:
  Socket(const Context& context, UniqueFd listener, Type type = Type::stream);

  // False until the peer has connected. Nothing can be sent before that.
  bool meet_peer();

  // False once the peer has gone.
  bool send(std::string_view bytes) { return send_to(peer_, bytes); }
  bool send_to(std::string_view peer, std::string_view bytes);
  // Appends the next chunk. False if there is none.
  bool receive(std::string& bytes);

  // Becomes readable when there may be a chunk, provided that the last receive found none.
  int fd() const { return fd_; }

 private:
  bool receive_part(std::string& bytes);

  std::unique_ptr<void, int (*)(void*)> handle_;
  int fd_ = -1;
  std::string peer_;
};

}  // namespace npumux::zmq
