// Asks the daemon what this tenant's streams have run. Both profiling interfaces stand on it.
#pragma once

#include <time.h>

#include <tuple>

#include "tenant/process.hpp"

namespace npumux {

// A command's name, device, stream, start and end, and all that is known of it as a line of JSON.
using ProfiledTask = std::tuple<std::string, uint32_t, uint32_t, uint64_t, uint64_t, std::string>;

inline int64_t nanoseconds_on(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

// The daemon's clock is the monotonic one, and a profile's times count from the epoch.
inline void begin_profile() {
  const int64_t offset = nanoseconds_on(CLOCK_REALTIME) - nanoseconds_on(CLOCK_MONOTONIC);
  tenant()->call(Function::begin_profile, offset);
}

// Returns the next of the tasks that have finished, or none if all have been read.
inline std::vector<ProfiledTask> read_profile() {
  std::vector<ProfiledTask> page;
  tenant()->call(Function::read_profile).store(&page);
  return page;
}

}  // namespace npumux
