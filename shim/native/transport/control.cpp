#include "transport/control.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <cstdlib>

namespace npumux {
namespace {

constexpr size_t ANSWER_BYTES = 8192;

const char* variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : nullptr;
}

std::string user_directory() {
  const char* runtime = variable("XDG_RUNTIME_DIR");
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

}  // namespace

Control::Control() {
  const char* named = variable(DIRECTORY_VARIABLE);
  const bool is_connected =
      named ? connect(named) : connect(SYSTEM_DIRECTORY) || connect(user_directory());
  if (!is_connected) {
    const std::string cause = std::strerror(errno);
    fail(ACL_ERROR_RT_DEV_SETUP_ERROR, "no npumux daemon answers in ", directory_, ": ", cause,
         named ? join(" (start one with npumuxd --dir ", directory_, ")")
               : " (start one with npumuxd, or start this program with npumux run)");
  }
  // Anybody can make a directory in /tmp, and so pose as this user's daemon.
  ucred peer{};
  socklen_t size = sizeof peer;
  getsockopt(fd(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
  if (!named && directory_ != SYSTEM_DIRECTORY && peer.uid != geteuid() && peer.uid != 0) {
    fail(ACL_ERROR_RT_NO_PERMISSION, "the daemon in ", directory_, " belongs to user ", peer.uid,
         " (set ", DIRECTORY_VARIABLE, " to a directory of your own)");
  }
  ask<Granted>(Hello{FINGERPRINT});
}

bool Control::connect(const std::string& directory) {
  directory_ = directory;
  sockaddr_un address{AF_UNIX, {}};
  std::string path = join(directory, "/", CONTROL_SOCKET);
  UniqueFd shortcut;
  if (path.size() >= sizeof address.sun_path) {
    shortcut = UniqueFd(open(directory.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (!shortcut) return false;
    path = join("/proc/self/fd/", shortcut.get(), "/", CONTROL_SOCKET);
  }
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  socket_ = UniqueFd(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
  if (!socket_) return false;
  limit_waits(HANDSHAKE_SECONDS);
  const auto* generic = reinterpret_cast<const sockaddr*>(&address);
  return TEMP_FAILURE_RETRY(::connect(fd(), generic, sizeof address)) == 0;
}

void Control::wait_without_limit() { limit_waits(0); }

void Control::limit_waits(time_t seconds) {
  const timeval limit{seconds, 0};
  setsockopt(fd(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
  setsockopt(fd(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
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
  char bytes[ANSWER_BYTES];
  Packet packet(bytes, sizeof bytes);
  const ssize_t size = TEMP_FAILURE_RETRY(recvmsg(fd(), &packet.header, MSG_CMSG_CLOEXEC));
  if (size < 0 && errno == EAGAIN) {
    fail(ACL_ERROR_RT_DEV_SETUP_ERROR, "the daemon in ", directory_, " gave no answer in ",
         HANDSHAKE_SECONDS, " seconds (if it is stopped, continue or restart it)");
  }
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
  char bytes[ANSWER_BYTES];
  const ssize_t size = recv(fd(), bytes, sizeof bytes, MSG_DONTWAIT | MSG_PEEK);
  if (size > 0) {
    if (auto words = refusal_in(*unpack({bytes, static_cast<size_t>(size)}))) return *words;
  }
  return Error(ACL_ERROR_RT_LOST_HEARTBEAT,
               join("the daemon in ", directory_, " is gone, and this process's device memory ",
                    "with it (start npumuxd, then this program again)"));
}

}  // namespace npumux
