// The little of ZeroMQ that the shim uses. pyzmq's wheel has no header, and gives its library a
// hashed name, so the library is found at run time and its functions are declared here.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace npumux::zmq {

class Context {
 public:
  Context();
  void* get() const { return handle_.get(); }

 private:
  std::unique_ptr<void, int (*)(void*)> handle_;
};

enum class Kind { dealer = 5, push = 8 };

// It never blocks and never reconnects. Only one thread may use it at a time.
class Socket {
 public:
  Socket(const Context& context, Kind kind, const std::string& path, std::string_view identity);

  // False once the peer has gone.
  bool send(std::string_view frame);
  std::optional<std::string> receive();

  // Becomes readable when there may be a frame, provided that the last receive found none.
  int fd() const { return fd_; }

 private:
  std::unique_ptr<void, int (*)(void*)> handle_;
  int fd_ = -1;
};

}  // namespace npumux::zmq
