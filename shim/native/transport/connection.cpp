#include "transport/connection.hpp"

#include <poll.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>

namespace npumux {
namespace {

Descriptors attach(Control& control) {
  const Attach request{{program_invocation_short_name}, settings_in_environment()};
  const UniqueFd self(static_cast<int>(syscall(SYS_pidfd_open, getpid(), 0)));
  if (!self) {
    fail(ACL_ERROR_RT_DEV_SETUP_ERROR, "pidfd_open failed: ", std::strerror(errno),
         " (npumux needs Linux 5.3 or later)");
  }
  Descriptors listeners;
  control.ask<Attached>(request, self.get(), &listeners);
  return listeners;
}

template <class... Kinds>
bool convert(const Envelope& envelope, std::variant<Kinds...>& notice) {
  return ((envelope.first == Kinds::KIND && (notice = envelope.second.as<Kinds>(), true)) || ...);
}

std::vector<Notice> decode(std::string_view frame) {
  const msgpack::object_handle unpacked = unpack(frame);
  std::vector<Notice> notices;
  for (const Envelope& envelope : unpacked->as<std::vector<Envelope>>()) {
    if (!convert(envelope, notices.emplace_back())) throw std::runtime_error("its kind is unknown");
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
    : listeners_(attach(control_)),
      commands_(context_, std::move(listeners_[0])),
      notices_(context_, std::move(listeners_[1])) {
  await_daemon(commands_);
  await_daemon(notices_);
  control_.wait_without_limit();
}

void Connection::await_daemon(zmq::Socket& socket) {
  const Deadline deadline = Clock::now() + std::chrono::seconds(HANDSHAKE_SECONDS);
  pollfd watched[] = {{socket.fd(), POLLIN, 0}, {control_.fd(), 0, 0}};
  while (!socket.meet_peer()) {
    if (watched[1].revents != 0) throw control_.lost();
    if (poll(watched, 2, milliseconds_until(deadline)) == 0) {
      fail(ACL_ERROR_RT_DEV_SETUP_ERROR, "the daemon in ", control_.directory(),
           " did not connect in ", HANDSHAKE_SECONDS, " seconds (it may be out of descriptors)");
    }
  }
}

std::vector<Notice> Connection::receive(Deadline deadline) {
  // The control socket is watched only for hanging up: that is how the daemon's death shows.
  pollfd watched[] = {{notices_.fd(), POLLIN, 0}, {control_.fd(), 0, 0}};
  for (;;) {
    if (auto notices = take_frame()) return std::move(*notices);
    unread_.erase(0, std::exchange(unread_start_, 0));
    if (notices_.receive(unread_)) continue;
    if (watched[1].revents != 0) throw control_.lost();
    if (poll(watched, 2, milliseconds_until(deadline)) == 0) return {};
  }
}

std::optional<std::vector<Notice>> Connection::take_frame() {
  const std::string_view rest = std::string_view(unread_).substr(unread_start_);
  FrameLength length = 0;
  if (rest.size() < sizeof length) return std::nullopt;
  std::memcpy(&length, rest.data(), sizeof length);
  if (rest.size() - sizeof length < length) return std::nullopt;
  unread_start_ += sizeof length + length;
  return decode(rest.substr(sizeof length, length));
}

bool Connection::has_ended() const {
  pollfd watched{control_.fd(), 0, 0};
  return poll(&watched, 1, 0) > 0;
}

UniqueFd Connection::open_segment(int64_t address) {
  const std::lock_guard lock(control_mutex_);
  Descriptors received;
  control_.ask<Granted>(OpenSegment{address}, -1, &received);
  UniqueFd file = std::move(received[0]);
  if (!file) fail(ACL_ERROR_RT_MEMORY_ALLOCATION, "this process has no file descriptor to spare");
  return file;
}

}  // namespace npumux
