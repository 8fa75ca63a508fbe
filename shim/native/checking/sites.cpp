#include "checking/sites.hpp"

#include <dlfcn.h>
#include <pthread.h>

#include "checking/native_frames.hpp"
#include "checking/python_frames.hpp"

namespace npumux {

bool asks_for_check() {
  const char* const text = std::getenv("NPUMUX_CHECK");
  return text != nullptr && *text != '\0' && std::strcmp(text, "0") != 0;
}

std::unique_lock<std::mutex> Sites::announce(Connection& connection) {
  static const bool has_torch_npu = dlopen("libtorch_npu.so", RTLD_LAZY | RTLD_NOLOAD) != nullptr;
  const auto thread = static_cast<int64_t>(pthread_self());
  Site site{thread, python_frames(), has_torch_npu ? "torch_npu" : "acl"};
  if (site.frames.empty()) site = {thread, native_frames(), ""};
  std::string encoded = encode(site);
  std::unique_lock lock(mutex_);
  if (encoded != announced_) connection.send(site);
  announced_ = std::move(encoded);
  return lock;
}

}  // namespace npumux
