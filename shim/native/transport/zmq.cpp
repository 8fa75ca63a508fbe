#include "transport/zmq.hpp"

#include <dlfcn.h>
#include <glob.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <vector>

#include "base/error.hpp"
#include "protocol.hpp"

namespace npumux::zmq {
namespace {

enum Flag { DONTWAIT = 1, SNDMORE = 2 };
enum Option { FD = 14, LINGER = 17, SNDHWM = 23, RCVHWM = 24, MANDATORY = 33, USE_FD = 89 };

// How many descriptors a context and the tenant's sockets open.
constexpr size_t DESCRIPTORS = 10;

struct Message {
  alignas(8) unsigned char opaque[64];
};

// The toolkit folder has a copy of pyzmq's, unless that was built against the system's.
std::vector<std::string> candidates() {
  std::vector<std::string> paths;
  if (const char* named = std::getenv(LIBZMQ_VARIABLE); named && *named) paths.emplace_back(named);
  Dl_info self{};
  if (dladdr(reinterpret_cast<void*>(&candidates), &self) != 0) {
    const std::string_view file = self.dli_fname;
    const auto pattern = join(file.substr(0, file.rfind('/')), "/../zmq/libzmq*");
    glob_t found{};
    if (glob(pattern.c_str(), 0, nullptr, &found) == 0) paths.emplace_back(found.gl_pathv[0]);
    globfree(&found);
  }
  paths.emplace_back("libzmq.so.5");
  return paths;
}

void* open_library() {
  for (const std::string& path : candidates()) {
    if (void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) return library;
  }
  fail(ACL_ERROR_RT_DEV_SETUP_ERROR, "cannot load libzmq (install it, or name the library in ",
       LIBZMQ_VARIABLE, ")");
}

struct Library {
  template <class Signature>
  Signature* find(const char* name) const {
    void* symbol = dlsym(handle, name);
    if (symbol == nullptr) fail(ACL_ERROR_RT_DEV_SETUP_ERROR, "libzmq lacks ", name);
    return reinterpret_cast<Signature*>(symbol);
  }

  void* handle = open_library();
#define NPUMUX_ZMQ(name, ...) std::add_pointer_t<__VA_ARGS__> name = find<__VA_ARGS__>("zmq_" #name)
  NPUMUX_ZMQ(ctx_new, void*());
  NPUMUX_ZMQ(ctx_term, int(void*));
  NPUMUX_ZMQ(socket, void*(void*, int));
  NPUMUX_ZMQ(close, int(void*));
  NPUMUX_ZMQ(setsockopt, int(void*, int, const void*, size_t));
  NPUMUX_ZMQ(getsockopt, int(void*, int, void*, size_t*));
  NPUMUX_ZMQ(bind, int(void*, const char*));
  NPUMUX_ZMQ(send, int(void*, const void*, size_t, int));
  NPUMUX_ZMQ(msg_init, int(Message*));
  NPUMUX_ZMQ(msg_recv, int(Message*, void*, int));
  NPUMUX_ZMQ(msg_data, void*(Message*));
  NPUMUX_ZMQ(msg_close, int(Message*));
#undef NPUMUX_ZMQ
};

const Library& library() {
  static const Library loaded;
  return loaded;
}

void check(bool succeeded) {
  if (!succeeded) fail(ACL_ERROR_RT_DEV_SETUP_ERROR, "ZeroMQ failed: ", std::strerror(errno));
}

// libzmq aborts the process if it runs out of descriptors, so this first checks that enough are
// free.
void* new_context() {
  const Library& loaded = library();
  {
    std::array<UniqueFd, DESCRIPTORS> room;
    for (UniqueFd& each : room) {
      each = UniqueFd(open("/", O_PATH | O_CLOEXEC));
      check(bool(each));
    }
  }
  return loaded.ctx_new();
}

void end_context(void* context) { TEMP_FAILURE_RETRY(library().ctx_term(context)); }

bool is_listening(const UniqueFd& socket) {
  int listens = 0;
  socklen_t size = sizeof listens;
  return getsockopt(socket.get(), SOL_SOCKET, SO_ACCEPTCONN, &listens, &size) == 0 && listens;
}

}  // namespace

Context::Context() : handle_(new_context(), end_context) { check(get() != nullptr); }

Socket::Socket(const Context& context, UniqueFd listener, Type type)
    : handle_(library().socket(context.get(), static_cast<int>(type)), library().close) {
  void* socket = handle_.get();
  check(socket != nullptr);
  if (!is_listening(listener)) fail(ACL_ERROR_RT_DEV_SETUP_ERROR, "the daemon sent no socket");
  // Credits bound what is sent. Notices are taken as they come, since the daemon keeps few.
  for (const auto& [option, value] :
       {std::pair{LINGER, 0}, {SNDHWM, 0}, {RCVHWM, 0}, {USE_FD, listener.get()}}) {
    check(library().setsockopt(socket, option, &value, sizeof value) == 0);
  }
  // A router would otherwise drop a message to a peer that is not connected, and say nothing.
  if (const int yes = 1; type == Type::router) {
    check(library().setsockopt(socket, MANDATORY, &yes, sizeof yes) == 0);
  }
  size_t size = sizeof fd_;
  check(library().getsockopt(socket, FD, &fd_, &size) == 0);
  // The listener is bound already, so the address only names the transport.
  check(TEMP_FAILURE_RETRY(library().bind(socket, "ipc://npumuxd")) == 0);
  listener.release();
}

// ZeroMQ announces a new connection with an empty chunk.
bool Socket::meet_peer() {
  std::string nothing;
  return receive_part(peer_) && receive_part(nothing);
}

bool Socket::send_to(std::string_view peer, std::string_view bytes) {
  const auto send_part = [this](std::string_view part, int flags) {
    return TEMP_FAILURE_RETRY(library().send(handle_.get(), part.data(), part.size(), flags)) >= 0;
  };
  return send_part(peer, DONTWAIT | SNDMORE) && send_part(bytes, DONTWAIT);
}

bool Socket::receive(std::string& bytes) {
  std::string sender;
  return receive_part(sender) && receive_part(bytes);
}

bool Socket::receive_part(std::string& bytes) {
  Message message;
  library().msg_init(&message);
  const std::unique_ptr<Message, int (*)(Message*)> closer(&message, library().msg_close);
  const auto size = TEMP_FAILURE_RETRY(library().msg_recv(&message, handle_.get(), DONTWAIT));
  if (size < 0) return false;
  bytes.append(static_cast<const char*>(library().msg_data(&message)), static_cast<size_t>(size));
  return true;
}

}  // namespace npumux::zmq
