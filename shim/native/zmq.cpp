#include "zmq.hpp"

#include <dlfcn.h>
#include <glob.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <vector>

#include "error.hpp"
#include "protocol.hpp"

namespace npumux::zmq {
namespace {

constexpr int DONTWAIT = 1;
enum Option { ROUTING_ID = 5, FD = 14, LINGER = 17, RECONNECT_IVL = 18, SNDHWM = 23 };

struct Message {
  alignas(8) unsigned char opaque[64];
};

// pyzmq's own copy lies beside the toolkit folder. Other builds of pyzmq use the system's.
std::vector<std::string> candidates() {
  std::vector<std::string> paths;
  if (const char* named = std::getenv(LIBZMQ_VARIABLE); named && *named) paths.emplace_back(named);
  Dl_info self{};
  if (dladdr(reinterpret_cast<void*>(&candidates), &self) != 0) {
    const std::string_view file = self.dli_fname;
    const auto pattern = join(file.substr(0, file.rfind('/')), "/../../pyzmq.libs/libzmq*");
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
  fail(ACL_ERROR_RT_DEV_SETUP_ERROR, "cannot load libzmq (use npumux run, or name the library in ",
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
  NPUMUX_ZMQ(connect, int(void*, const char*));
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

}  // namespace

Context::Context() : handle_(library().ctx_new(), library().ctx_term) { check(get() != nullptr); }

Socket::Socket(const Context& context, Kind kind, const std::string& path,
               std::string_view identity)
    : handle_(library().socket(context.get(), static_cast<int>(kind)), library().close) {
  void* socket = handle_.get();
  check(socket != nullptr);
  // Credits bound what is queued, so sending needs no high-water mark.
  for (const auto& [option, value] : {std::pair{LINGER, 0}, {RECONNECT_IVL, -1}, {SNDHWM, 0}}) {
    check(library().setsockopt(socket, option, &value, sizeof value) == 0);
  }
  check(library().setsockopt(socket, ROUTING_ID, identity.data(), identity.size()) == 0);
  size_t size = sizeof fd_;
  check(library().getsockopt(socket, FD, &fd_, &size) == 0);
  check(library().connect(socket, ("ipc://" + path).c_str()) == 0);
}

bool Socket::send(std::string_view frame) {
  const auto send = library().send;
  return TEMP_FAILURE_RETRY(send(handle_.get(), frame.data(), frame.size(), DONTWAIT)) >= 0;
}

std::optional<std::string> Socket::receive() {
  Message message;
  library().msg_init(&message);
  const std::unique_ptr<Message, int (*)(Message*)> closer(&message, library().msg_close);
  const auto size = TEMP_FAILURE_RETRY(library().msg_recv(&message, handle_.get(), DONTWAIT));
  if (size < 0) return std::nullopt;
  return std::string(static_cast<const char*>(library().msg_data(&message)),
                     static_cast<size_t>(size));
}

}  // namespace npumux::zmq
