#include "tenant/process.hpp"

#include <pthread.h>

#include <atomic>
#include <cerrno>

#include "base/file.hpp"
#include "checking/hooks.hpp"

namespace npumux {
namespace {

struct Process {
  std::mutex mutex;
  std::shared_ptr<Tenant> tenant;
  std::atomic<bool> is_forked_child{false};
  bool has_complained = false;
  std::mutex init_mutex;
  std::optional<std::string> first_config;
};

Process& process();

void before_fork() {
  process().mutex.lock();
  if (process().tenant) process().tenant->mutex().lock();
}

void after_fork() {
  if (process().tenant) process().tenant->mutex().unlock();
  process().mutex.unlock();
}

void after_fork_in_child() {
  if (process().tenant && !process().is_forked_child.exchange(true)) process().tenant->abandon();
  after_fork();
}

// Never destroyed: programs call ACL from their own static destructors, and from threads that
// outlive main.
Process& process() {
  static Process* const instance = [] {
    pthread_atfork(before_fork, after_fork, after_fork_in_child);
    return new Process;
  }();
  return *instance;
}

std::unique_lock<std::mutex> lock_process() {
  refuse_if_nested();
  return std::unique_lock(process().mutex);
}

// Connects to the daemon. The first failure is printed, since most programs show only the code.
template <class Attempt>
auto reaching_daemon(const Attempt& attempt) {
  try {
    const StandardDescriptorsReserved reserved;
    return attempt();
  } catch (const Error& error) {
    if (error.code() != ACL_ERROR_RT_NO_DEVICE && !std::exchange(process().has_complained, true)) {
      std::fprintf(stderr, "npumux: %s\n", error.what());
    }
    throw;
  }
}

// Asks what devices there are. The process stays unattached, and so free to fork.
Inventory survey(const std::vector<Variable>& environment) {
  const auto lock = lock_process();
  return reaching_daemon([&] { return Control().ask<Inventory>(Survey{environment}); });
}

bool is_attached() {
  const auto lock = lock_process();
  return process().tenant != nullptr;
}

// Returns the references that are left. A tenant that still holds something stays attached:
// programs free memory, and read pinned memory, after they finalize.
uint64_t finalize(Function function) {
  const std::shared_ptr<Tenant> self = tenant();
  bool is_leaving = true;
  uint64_t left = 0;
  if (!self->is_lost()) self->call(function).store(&is_leaving, &left);
  const auto lock = lock_process();
  if (is_leaving && process().tenant == self) process().tenant.reset();
  return left;
}

// A child of vfork shares this process's memory, and is told apart only by its id.
std::atomic<pid_t> checked_pid{0};

}  // namespace

extern "C" void npumux_before_exit() {
  if (checked_pid != getpid()) return;
  const CallScope scope;
  ignoring_errors([] {
    if (is_attached()) tenant()->catch_up();
  });
}

std::shared_ptr<Tenant> tenant() {
  if (is_forked_child()) {
    fail(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "this process was forked after its parent began to use ",
         "ACL (fork before the first ACL call, or spawn a new program)");
  }
  const auto lock = lock_process();
  if (!process().tenant) {
    process().tenant = reaching_daemon([] { return std::make_shared<Tenant>(); });
    if (process().tenant->is_checked() && checked_pid.exchange(getpid()) == 0) {
      std::atexit(npumux_before_exit);
    }
  }
  return process().tenant;
}

Bytes read_config(const char* path) {
  if (path == nullptr || *path == '\0') return {};
  const File file = open_file(path, "re");
  std::string text(MESSAGE_BYTES, '\0');
  if (file) text.resize(std::fread(text.data(), 1, text.size(), file.get()));
  if (!file || std::ferror(file.get())) {
    fail(ACL_ERROR_INVALID_FILE, "cannot read ", path, ": ", std::strerror(errno));
  }
  return {text};
}

bool is_forked_child() { return process().is_forked_child; }

void api::aclInit(const char* configPath) {
  const Bytes config = read_config(configPath);
  const std::shared_ptr<Tenant> self = tenant();
  std::optional<std::string>& first = process().first_config;
  const std::lock_guard lock(process().init_mutex);
  self->call(Function::aclInit, config, first.value_or(config.data) == config.data);
  first = config.data;
}

void api::aclFinalize() { finalize(Function::aclFinalize); }

void api::aclFinalizeReference(uint64_t* refCount) {
  uint64_t unwanted = 0;
  uint64_t& left = refCount ? *refCount : unwanted;
  left = 0;
  left = finalize(Function::aclFinalizeReference);
}

void api::aclrtGetDeviceCount(uint32_t* count) {
  *count = 0;
  if (is_attached() && !is_forked_child()) {
    tenant()->call(Function::aclrtGetDeviceCount).store(count);
  } else {
    *count = static_cast<uint32_t>(survey(settings_in_environment()).devices);
  }
}

void api::drvGetDevNum(uint32_t* num) { *num = static_cast<uint32_t>(survey({}).devices); }

const char* api::aclrtGetSocName() {
  static const std::string* const name = new std::string(survey({}).chip);
  return name->c_str();
}

}  // namespace npumux
