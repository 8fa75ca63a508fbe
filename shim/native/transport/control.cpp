#include "transport/control.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "fingerprint.hpp"

namespace npumux {
namespace {

constexpr size_t ANSWER_BYTES = 8192;

const char* nonempty_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : nullptr;
}

std::string user_directory() {
  const char* runtime = nonempty_variable("XDG_RUNTIME_DIR");
  return runtime ? join(runtime, "/", RUNTIME_SUBDIRECTORY) : join(TEMPORARY_PREFIX, geteuid());
}

// A packet with room for descriptors.
struct Packet {
  Packet(const void* data, size_t size) : span{const_cast<void*>(data), size} {
    header.msg_iov = &span;
    header.msg_iovlen = 1;
    header.msg_control = space;
    header.msg_controllen = sizeof space;
  }
  Packet(const Packet&) = delete;

  iovec span;
  msghdr header{};
  alignas(cmsghdr) char space[CMSG_SPACE(sizeof(int) * std::tuple_size_v<Descriptors>)]{};
};

std::optional<Error> refusal_in(const msgpack::object& packet) {
  const auto [kind, fields] = packet.as<Envelope>();
  if (kind != Refused::KIND) return std::nullopt;
  const auto refused = fields.as<Refused>();
  const auto code = static_cast<aclError>(refused.code);
  return Error(code == ACL_SUCCESS ? ACL_ERROR_RT_INTERNAL_ERROR : code, refused.message);
}

bool is_absent(int error) { return error == ENOENT || error == ECONNREFUSED || error == ENOTDIR; }

}  // namespace

bool poll_until(pollfd* watched, nfds_t count, Clock::time_point deadline) {
  for (;;) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
    const int ready = poll(watched, count, static_cast<int>(std::clamp<int64_t>(left, 0, INT_MAX)));
    if (ready > 0 || left <= 0) return ready > 0;
  }
}

Control::Control() {
  const char* named = nonempty_variable(DIRECTORY_VARIABLE);
  int error = connect(named ? named : SYSTEM_DIRECTORY);
  if (error != 0 && !named) {
    // If the user has no daemon of their own, the trouble with the system's is the one to report.
    const int own_error = connect(user_directory());
    if (is_absent(own_error) && !is_absent(error)) {
      directory_ = SYSTEM_DIRECTORY;
    } else {
      error = own_error;
    }
  }
  if (error == EACCES) {
    fail(ACL_ERROR_RT_NO_PERMISSION, "the daemon in ", directory_, " is closed to user ", geteuid(),
         " (ask its owner for a rule in the daemon's config, or use npumux run --private)");
  } else if (is_absent(error)) {
    fail(ACL_ERROR_RT_DEV_SETUP_ERROR, "no npumux daemon answers in ", directory_, ": ",
         std::strerror(error),
         named ? join(" (start one with npumuxd --dir ", directory_, ")")
               : " (start one with npumuxd, or start this program with npumux run)");
  } else if (error != 0) {
    fail(ACL_ERROR_RT_DEV_SETUP_ERROR, "cannot connect to the daemon in ", directory_, ": ",
         std::strerror(error));
  }
  // Anybody can make a directory in /tmp, and so pose as this user's daemon.
  ucred peer{};
  socklen_t size = sizeof peer;
  getsockopt(fd(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
  if (!named && directory_ != SYSTEM_DIRECTORY && peer.uid != geteuid() && peer.uid != 0) {
    fail(ACL_ERROR_RT_NO_PERMISSION, "the daemon in ", directory_, " belongs to user ", peer.uid,
         " (set ", DIRECTORY_VARIABLE, " to a directory of your own)");
  }
  ask<Granted>(Hello{NPUMUX_FINGERPRINT});
}

// Returns 0, or the errno of the step that failed.
int Control::connect(const std::string& directory) {
  directory_ = directory;
  sockaddr_un address{AF_UNIX, {}};
  std::string path = join(directory, "/", CONTROL_SOCKET);
  UniqueFd shortcut;
  if (path.size() >= sizeof address.sun_path) {
    shortcut = UniqueFd(open(directory.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (!shortcut) return errno;
    path = join("/proc/self/fd/", shortcut.get(), "/", CONTROL_SOCKET);
  }
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  socket_ = UniqueFd(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
  if (!socket_) return errno;
  // Connecting waits if the daemon's backlog is full.
  const timeval limit{HANDSHAKE_SECONDS, 0};
  setsockopt(fd(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
  while (::connect(fd(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    if (errno != EINTR) return errno == EAGAIN ? ETIMEDOUT : errno;
    if (Clock::now() > deadline_) return ETIMEDOUT;
  }
  return 0;
}

void Control::await(int readable) const {
  pollfd watched[] = {{readable, POLLIN, 0}, {fd(), 0, 0}};
  if (!poll_until(watched, 2, deadline_)) {
    fail(ACL_ERROR_RT_DEV_SETUP_ERROR, "the daemon in ", directory_, " gave no answer in ",
         HANDSHAKE_SECONDS, " seconds (it may be stopped, or out of descriptors)");
  }
  if (watched[0].revents == 0) throw lost();
}

void Control::send(const std::string& bytes, int fd_to_send) {
  Packet packet(bytes.data(), bytes.size());
  if (fd_to_send < 0) {
    packet.header.msg_controllen = 0;
  } else {
    packet.header.msg_controllen = CMSG_SPACE(sizeof(int));
    cmsghdr* rights = CMSG_FIRSTHDR(&packet.header);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(sizeof(int));
    std::memcpy(CMSG_DATA(rights), &fd_to_send, sizeof(int));
  }
  if (TEMP_FAILURE_RETRY(sendmsg(fd(), &packet.header, MSG_NOSIGNAL)) < 0) throw lost();
}

msgpack::object_handle Control::receive(Descriptors* received) {
  char bytes[ANSWER_BYTES]{};
  Packet packet(bytes, sizeof bytes);
  await(fd());
  const ssize_t size = TEMP_FAILURE_RETRY(recvmsg(fd(), &packet.header, MSG_CMSG_CLOEXEC));
  if (size <= 0) throw lost();
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&packet.header)) {
    for (size_t index = 0; CMSG_LEN(index * sizeof(int)) < rights->cmsg_len; ++index) {
      int number = -1;
      std::memcpy(&number, CMSG_DATA(rights) + index * sizeof number, sizeof number);
      UniqueFd owned(number);
      if (received) received->at(index) = std::move(owned);
    }
  }
  msgpack::object_handle answer = unpack({bytes, static_cast<size_t>(size)});
  if (const auto refusal = refusal_in(*answer)) throw *refusal;
  return answer;
}

Error Control::lost() const {
  char bytes[ANSWER_BYTES]{};
  const ssize_t size = recv(fd(), bytes, sizeof bytes, MSG_DONTWAIT | MSG_PEEK);
  if (size > 0) {
    if (auto words = refusal_in(*unpack({bytes, static_cast<size_t>(size)}))) return *words;
  }
  return Error(ACL_ERROR_RT_LOST_HEARTBEAT,
               join("the daemon in ", directory_, " is gone, and this process's device memory ",
                    "with it (start npumuxd, then this program again)"));
}

}  // namespace npumux
