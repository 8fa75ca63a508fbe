// Creating and destroying streams, of which the program may ask to be told.
#include "tenant/process.hpp"

namespace npumux {
namespace {

struct Watchers {
  std::mutex mutex;
  std::map<std::string, std::pair<aclrtStreamStateCallback, void*>> by_name;
};

Watchers& watchers() {
  static Watchers* const instance = new Watchers;
  return *instance;
}

void announce(aclrtStream stream, aclrtStreamState state) {
  std::unique_lock lock(watchers().mutex);
  const auto listening = watchers().by_name;
  lock.unlock();
  const ProgramScope scope(false);
  for (const auto& [name, watcher] : listening) watcher.first(stream, state, watcher.second);
}

void destroy(Function function, aclrtStream stream) {
  const auto self = tenant();
  const Mirror::Context context = self->context();
  const int64_t home =
      self->look([&](Mirror& mirror) { return mirror.stream(as_number(stream)).context; });
  if (home == context.context && as_number(stream) != context.default_stream) {
    announce(stream, ACL_RT_STREAM_STATE_DESTROY_PRE);
  }
  self->call(function, stream);
}

}  // namespace

void api::aclrtRegStreamStateCallback(const char* regName, aclrtStreamStateCallback callback,
                                      void* args) {
  const std::lock_guard lock(watchers().mutex);
  if (callback == nullptr) {
    watchers().by_name.erase(regName);
  } else if (!watchers().by_name.try_emplace(regName, callback, args).second) {
    fail(ACL_ERROR_RT_PARAM_INVALID, "a callback is registered under this name already");
  }
}

void api::aclrtCreateStream(aclrtStream* stream) {
  tenant()->call(Function::aclrtCreateStream).store(stream);
  announce(*stream, ACL_RT_STREAM_STATE_CREATE_POST);
}

void api::aclrtCreateStreamWithConfig(aclrtStream* stream, uint32_t priority, uint32_t flag) {
  tenant()->call(Function::aclrtCreateStreamWithConfig, priority, flag).store(stream);
  announce(*stream, ACL_RT_STREAM_STATE_CREATE_POST);
}

void api::aclrtDestroyStream(aclrtStream stream) { destroy(Function::aclrtDestroyStream, stream); }

void api::aclrtDestroyStreamForce(aclrtStream stream) {
  destroy(Function::aclrtDestroyStreamForce, stream);
}

}  // namespace npumux
