// The aclprof interface. It leaves raw data in a folder, which the toolkit's msprof exports.
#include "profiling/aclprof.hpp"

#include <unistd.h>

#include <filesystem>

#include "base/file.hpp"
#include "base/registry.hpp"
#include "profiling/tasks.hpp"

namespace npumux {
namespace {

struct Config {
  static constexpr const char* KIND = "profiling configuration";
  std::vector<uint32_t> devices;
};

using Configs = Registry<aclprofConfig, Config>;

// No call to the daemon is made while the mutex is held, because every launch takes it.
struct Session {
  std::mutex mutex;
  std::filesystem::path folder;  // Empty outside aclprofInit and aclprofFinalize.
  std::string launches;          // A line for each: its stream, its origin and its time.
  int64_t launch_count = 0;
  int serial = 0;
};

std::atomic<bool> is_running{false};

Session& session() {
  static Session* const instance = new Session;
  return *instance;
}

std::filesystem::path folder() {
  const std::lock_guard lock(session().mutex);
  if (session().folder.empty()) fail(ACL_ERROR_PROF_NOT_RUN, "call aclprofInit first");
  return session().folder;
}

void make_folder(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) fail(ACL_ERROR_INVALID_PARAM, "cannot create ", path.string(), ": ", error.message());
}

void write(const std::filesystem::path& path, const char* mode, const std::string& text) {
  const File file = open_file(path.c_str(), mode);
  if (!file || std::fputs(text.c_str(), file.get()) < 0 || std::fflush(file.get()) != 0) {
    fail(ACL_ERROR_PROFILING_FAILURE, "cannot write ", path.string(), ": ", std::strerror(errno));
  }
}

}  // namespace

// torch_npu's own records are on the raw clock, and it matches these times with them.
void note_launch(int64_t stream, int64_t origin) {
  if (!is_running) return;
  const std::lock_guard lock(session().mutex);
  if (session().launch_count++ >= TRACE_SPANS) return;
  session().launches += join(stream, ",", origin, ",", nanoseconds_on(CLOCK_MONOTONIC_RAW), "\n");
}

void api::aclprofInit(const char* profilerResultPath, size_t length) {
  if (length == 0) fail(ACL_ERROR_INVALID_PARAM, "length is 0");
  const std::lock_guard lock(session().mutex);
  if (!session().folder.empty()) fail(ACL_ERROR_PROF_ALREADY_RUN, "call aclprofFinalize first");
  const int64_t raw = nanoseconds_on(CLOCK_MONOTONIC_RAW);
  const int64_t microseconds = nanoseconds_on(CLOCK_REALTIME) / 1000;
  const auto path = std::filesystem::absolute(
                        std::string(profilerResultPath, strnlen(profilerResultPath, length))) /
                    join("PROF_", ++session().serial, "_", microseconds, "_", getpid());
  make_folder(path / "host" / "data");
  write(path / "host" / "start_info", "w",
        join(R"({"collectionTimeBegin": ")", microseconds, R"(", "clockMonotonicRaw": ")", raw,
             R"(", "pid": )", getpid(), "}\n"));
  session().folder = path;
}

void api::aclprofFinalize() {
  folder();
  if (is_running) fail(ACL_ERROR_PROF_ALREADY_RUN, "call aclprofStop first");
  const std::lock_guard lock(session().mutex);
  session().folder.clear();
}

// There are no hardware counters, so every configuration collects the same: the tasks' times.
aclprofConfig* api::aclprofCreateConfig(uint32_t* deviceIdList, uint32_t deviceNums,
                                        aclprofAicoreMetrics,
                                        const aclprofAicoreEvents* aicoreEvents, uint64_t) {
  if (aicoreEvents != nullptr) fail(ACL_ERROR_INVALID_PARAM, "aicoreEvents must be null");
  return Configs::add({copy_array(deviceIdList, deviceNums, "deviceIdList")});
}

void api::aclprofDestroyConfig(const aclprofConfig* profilerConfig) {
  Configs::remove(profilerConfig);
}

void api::aclprofStart(const aclprofConfig* profilerConfig) {
  const auto config = Configs::get(profilerConfig);
  const auto path = folder();
  for (const uint32_t device : config->devices) make_folder(path / join("device_", device));
  begin_profile();
  is_running = true;
}

void api::aclprofStop(const aclprofConfig* profilerConfig) {
  Configs::get(profilerConfig);
  const auto data = folder() / "host" / "data";
  if (!is_running.exchange(false)) fail(ACL_ERROR_PROF_NOT_RUN, "call aclprofStart first");
  std::string launches, tasks;
  {
    const std::lock_guard lock(session().mutex);
    launches.swap(session().launches);
    session().launch_count = 0;
  }
  tenant()->call(Function::end_profile);
  for (auto page = read_profile(); !page.empty(); page = read_profile()) {
    for (const ProfiledTask& task : page) tasks += std::get<5>(task);
  }
  write(data / "launches.csv", "a", launches);
  write(data / "tasks.jsonl", "a", tasks);
}

}  // namespace npumux
