#include "connection.hpp"

#include <poll.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>

namespace npumux {
namespace {

std::string attach(Control& control) {
  const Attach request{{program_invocation_short_name}, settings_in_environment()};
  const UniqueFd self(static_cast<int>(syscall(SYS_pidfd_open, getpid(), 0)));
  if (!self) {
    fail(ACL_ERROR_RT_DEV_SETUP_ERROR, "pidfd_open failed: ", std::strerror(errno),
         " (npumux needs Linux 5.3 or later)");
  }
  return control.ask<Attached>(request, self.get()).secret.data;
}

template <class... Kinds>
void convert(const Envelope& envelope, std::variant<Kinds...>& notice) {
  ((envelope.first == Kinds::KIND ? void(notice = envelope.second.as<Kinds>()) : void()), ...);
}

std::vector<Notice> decode(const std::string& frame) {
  const msgpack::object_handle unpacked = msgpack::unpack(frame.data(), frame.size());
  std::vector<Notice> notices;
  for (const Envelope& envelope : unpacked->as<std::vector<Envelope>>()) {
    convert(envelope, notices.emplace_back());
  }
  return notices;
}

int milliseconds_until(Deadline deadline) {
  if (!deadline) return -1;
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(*deadline - Clock::now());
  return static_cast<int>(std::max<int64_t>(left.count(), 0));
}

}  // namespace

std::vector<Variable> settings_in_environment() {
  std::vector<Variable> variables;
  for (const char* name : SETTING_VARIABLES) {
    const char* value = std::getenv(name);
    if (value == nullptr) continue;
    if (std::strlen(value) > SETTING_BYTES) {
      fail(ACL_ERROR_INVALID_PARAM, name, " is longer than ", SETTING_BYTES, " bytes");
    }
    variables.push_back({name, {value}});
  }
  return variables;
}

Connection::Connection()
    : secret_(attach(control_)),
      commands_(context_, zmq::Kind::push, control_.socket_path(COMMAND_SOCKET), secret_),
      notices_(context_, zmq::Kind::dealer, control_.socket_path(NOTICE_SOCKET), secret_) {
  // The daemon can route notices here only once it has heard from this socket.
  notices_.send({"", 0});
  control_.read<Granted>();
  control_.wait_without_limit();
}

void Connection::send_frame(const std::string& frame) {
  if (frame.size() > MESSAGE_BYTES) {
    fail(ACL_ERROR_INVALID_PARAM, "the call's arguments take more than ", MESSAGE_BYTES, " bytes");
  }
  const std::lock_guard lock(commands_mutex_);
  if (!commands_.send(frame)) throw control_.lost();
}

std::vector<Notice> Connection::receive(Deadline deadline) {
  // The control socket is watched only for hanging up: that is how the daemon's death shows.
  pollfd watched[] = {{notices_.fd(), POLLIN, 0}, {control_.fd(), 0, 0}};
  for (;;) {
    if (const auto frame = notices_.receive()) return decode(*frame);
    if (watched[1].revents != 0) throw control_.lost();
    if (poll(watched, 2, milliseconds_until(deadline)) == 0) return {};
  }
}

bool Connection::has_ended() const {
  pollfd watched{control_.fd(), 0, 0};
  return poll(&watched, 1, 0) > 0;
}

UniqueFd Connection::open_segment(int64_t address) {
  const std::lock_guard lock(control_mutex_);
  UniqueFd file;
  control_.ask<Granted>(OpenSegment{address}, -1, &file);
  if (!file) fail(ACL_ERROR_RT_MEMORY_ALLOCATION, "this process has no file descriptor to spare");
  return file;
}

}  // namespace npumux
