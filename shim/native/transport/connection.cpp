#include "transport/connection.hpp"

#include <fcntl.h>
#include <sys/syscall.h>

#include <cerrno>

#ifndef SYS_pidfd_open  // Old C libraries lack it. Its number is the same on x86-64 and aarch64.
#define SYS_pidfd_open 434
#endif

namespace npumux {
namespace {

// The start of a process's command line, or nothing if /proc does not show it.
Bytes command_line(const std::string& process) {
  const UniqueFd file(open(("/proc/" + process + "/cmdline").c_str(), O_RDONLY | O_CLOEXEC));
  std::string line(4096, '\0');
  line.resize(std::max<ssize_t>(read(file.get(), line.data(), line.size()), 0));
  return {line};
}

Descriptors attach(Control& control) {
  const Attach request{{program_invocation_short_name},
                       settings_in_environment(),
                       {command_line("self"), command_line(std::to_string(getppid()))}};
  const UniqueFd self(static_cast<int>(syscall(SYS_pidfd_open, getpid(), 0)));
  if (!self) {
    fail(
        ACL_ERROR_RT_DEV_SETUP_ERROR, "pidfd_open failed: ", std::strerror(errno),
        errno == EMFILE ? "" : " (npumux needs Linux 5.3 or later, and a container must allow it)");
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
      lane_(context_, std::move(listeners_[2])),
      notices_(context_, std::move(listeners_[1])) {
  for (zmq::Socket* socket : {&commands_, &notices_}) {
    while (!socket->meet_peer()) control_.await(socket->fd());
  }
  control_.wait_without_limit();
}

std::optional<std::vector<Notice>> Connection::receive() {
  if (const auto ticket = outbox_.receive_from_lane()) {
    return std::vector<Notice>{EventRecord{*ticket, ACL_SUCCESS, {}, 0}};
  }
  do {
    const std::string_view rest = std::string_view(unread_).substr(unread_start_);
    FrameLength length = 0;
    rest.copy(reinterpret_cast<char*>(&length), sizeof length);
    if (rest.size() >= sizeof length + length) {
      unread_start_ += sizeof length + length;
      return decode(rest.substr(sizeof length, length));
    }
    unread_.erase(0, std::exchange(unread_start_, 0));
  } while (notices_.receive(unread_));
  return std::nullopt;
}

// The daemon's death shows as a hang-up of the control socket.
bool Connection::sleep_until(Clock::time_point time) const {
  pollfd watched[] = {{control_.fd(), 0, 0}, {notices_.fd(), POLLIN, 0}, {lane_.fd(), POLLIN, 0}};
  poll_until(watched, 3, time);
  return watched[0].revents == 0;
}

bool Connection::has_ended() const {
  pollfd watched{control_.fd(), 0, 0};
  return poll_until(&watched, 1, Clock::now());
}

UniqueFd Connection::open_segment(int64_t address) {
  const std::lock_guard lock(control_mutex_);
  const StandardDescriptorsReserved reserved;
  Descriptors received;
  control_.ask<Granted>(OpenSegment{address}, -1, &received);
  UniqueFd file = std::move(received[0]);
  if (!file) fail(ACL_ERROR_RT_MEMORY_ALLOCATION, "this process has no file descriptor to spare");
  return file;
}

}  // namespace npumux
