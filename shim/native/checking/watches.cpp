#include "checking/watches.hpp"

#include <dlfcn.h>
#include <sys/mman.h>

#include <algorithm>
#include <set>
#include <thread>

#include "checking/hooks.hpp"
#include "checking/python_frames.hpp"

namespace npumux {
namespace {

const int64_t PAGE = getpagesize();

// Addresses in this process, from `start` up to but not including `end`.
struct Range {
  int64_t start;
  int64_t end;

  static Range of(const void* pointer, size_t size) {
    const int64_t first = std::clamp<int64_t>(as_number(pointer), 0, DEVICE_ADDRESS_BASE);
    return {first, first + static_cast<int64_t>(std::min<size_t>(size, DEVICE_ADDRESS_BASE))};
  }
  Range pages() const { return {start / PAGE * PAGE, (end + PAGE - 1) / PAGE * PAGE}; }
  Range within(Range other) const {
    return {std::max(start, other.start), std::min(end, other.end)};
  }
  bool is_empty() const { return start >= end; }
  bool meets(Range other) const { return !within(other).is_empty(); }
  bool operator<(Range other) const {
    return std::pair(start, end) < std::pair(other.start, other.end);
  }
};

struct Watch {
  WatchOpened rows;
  Range bytes;  // From the start of the first row to the end of the last.
  Range pages;  // Those that are protected.
  int64_t block;
  std::shared_ptr<Mapping> mapping;
  std::weak_ptr<Tenant> owner;
  bool is_reported = false;

  // How far from the start of the rows an access first conflicts with the copy, if it does.
  std::optional<int64_t> conflict(Range touched, bool is_write) const {
    touched = touched.within(bytes);
    if (touched.is_empty() || is_reported || !(is_write || rows.is_written)) return std::nullopt;
    int64_t offset = touched.start - bytes.start;
    const int64_t column = rows.height > 1 ? offset % rows.pitch : offset;
    if (column >= rows.width) offset += rows.pitch - column;
    if (bytes.start + offset >= touched.end) return std::nullopt;
    return offset;
  }
};

struct State {
  std::mutex mutex;
  std::map<int64_t, Watch> watches;
  std::multiset<Range> lifted;
  std::vector<Range> to_restore;
};

// Every page that is watched lies between these, so most system calls need no lock.
std::atomic<int64_t> lowest{INT64_MAX}, highest{0};

std::atomic<uint64_t> watches_closed{0};

// A signal handler may make a system call while its thread holds the lock.
thread_local bool holds_lock = false;

// Never destroyed, because threads may outlive main.
State& shared_state() {
  static State* const instance = new State;
  return *instance;
}

template <class Action>
auto locked(const Action& action) {
  holds_lock = true;
  const OnExit released([] { holds_lock = false; });
  const std::lock_guard lock(shared_state().mutex);
  return action(shared_state());
}

bool may_be_watched(Range range) { return range.meets({lowest, highest}) && !holds_lock; }

// Gives each page of the range the protection that the watches and lifts call for.
void protect(const State& state, Range pages) {
  struct Claims {
    int readers = 0, writers = 0, lifts = 0;
  };
  std::map<int64_t, Claims> changes{{pages.start, {}}, {pages.end, {}}};
  const auto claim = [&](Range range, int Claims::* count) {
    if (range = range.within(pages); range.is_empty()) return;
    ++(changes[range.start].*count);
    --(changes[range.end].*count);
  };
  for (const auto& [id, watch] : state.watches) {
    if (watch.is_reported) continue;
    claim(watch.pages, watch.rows.is_written ? &Claims::writers : &Claims::readers);
  }
  for (const Range& range : state.lifted) claim(range, &Claims::lifts);
  Claims now;
  for (auto change = changes.begin(); change->first < pages.end; ++change) {
    const auto& [start, by] = *change;
    now = {now.readers + by.readers, now.writers + by.writers, now.lifts + by.lifts};
    const bool is_free = now.lifts > 0 || now.readers + now.writers == 0;
    const int access = is_free ? PROT_READ | PROT_WRITE : now.writers > 0 ? PROT_NONE : PROT_READ;
    mprotect(as_pointer(start), static_cast<size_t>(std::next(change)->first - start), access);
  }
}

// The same for just the watched pages of a range. The others may be the program's own.
bool protect_watched(const State& state, Range pages) {
  std::set<Range> parts;
  for (const auto& [id, watch] : state.watches) {
    if (!watch.is_reported && watch.pages.meets(pages)) parts.insert(watch.pages.within(pages));
  }
  for (const Range& part : parts) protect(state, part);
  return !parts.empty();
}

void restore(State& state, Range pages) {
  state.lifted.erase(state.lifted.find(pages));
  protect_watched(state, pages);
}

void restore_overdue(State& state) {
  for (const Range& pages : std::exchange(state.to_restore, {})) restore(state, pages);
}

void close(State& state, int64_t id) {
  restore_overdue(state);
  if (const auto closed = state.watches.extract(id)) {
    protect(state, closed.mapped().pages);
    ++watches_closed;
  }
  if (state.watches.empty()) lowest = INT64_MAX, highest = 0;
}

// Finds where the program sees the rows. Of memory that it has registered, only whole pages are
// protected, because the rest of a page may hold anything, even the allocator's own records.
void locate(Watch& watch, const Mirror& mirror) {
  const WatchOpened& rows = watch.rows;
  const auto size = static_cast<size_t>((rows.height - 1) * rows.pitch + rows.width);
  const Region region = mirror.locate(as_pointer(rows.address), size, "a watch").value();
  watch.block = mirror.block(rows.address, size, "a watch").address;
  watch.mapping = region.mapping;
  watch.bytes = Range::of(region.data, region.data ? size : 0);
  watch.pages = watch.bytes.pages();
  for (const auto& [start, each] : mirror.registrations) {
    if (each.own_block != watch.block) continue;
    watch.bytes = Range::of(as_pointer(start + rows.address - each.address), size);
    const int64_t end = (start + static_cast<int64_t>(each.size)) / PAGE * PAGE;
    watch.pages = watch.bytes.pages().within({start, end});
  }
}

// PyTorch divides a large tensor between the calling thread and a pool of workers. Only the caller
// knows the line, so a worker gives it a while to touch its own part and report.
void give_way_to_python(Range touched, bool is_write) {
  using namespace std::chrono_literals;
  const auto has_conflict = [&](State& state) {
    return std::any_of(state.watches.begin(), state.watches.end(),
                       [&](const auto& each) { return each.second.conflict(touched, is_write); });
  };
  const auto deadline = Clock::now() + 500ms;
  while (locked(has_conflict) && Clock::now() < deadline) std::this_thread::sleep_for(1ms);
}

}  // namespace

void open_watch(std::weak_ptr<Tenant> owner, const Mirror& mirror, const WatchOpened& notice) {
  static const auto catch_faults =
      reinterpret_cast<decltype(&npumux_catch_faults)>(dlsym(RTLD_DEFAULT, "npumux_catch_faults"));
  if (catch_faults == nullptr || (notice.height > 1 && notice.pitch < 1)) return;
  Watch watch{notice, {}, {}, 0, nullptr, std::move(owner)};
  // A replay may name memory that has been freed since its capture.
  ignoring_errors([&] { locate(watch, mirror); });
  if (watch.pages.is_empty()) return;
  catch_faults();
  locked([&](State& state) {
    close(state, notice.watch);
    lowest = std::min<int64_t>(lowest, watch.pages.start);
    highest = std::max<int64_t>(highest, watch.pages.end);
    protect(state, state.watches.emplace(notice.watch, watch).first->second.pages);
  });
}

void close_watch(int64_t watch) {
  locked([&](State& state) { close(state, watch); });
}

void close_watches_in(int64_t block) {
  if (highest == 0) return;
  locked([&](State& state) {
    for (auto next = state.watches.begin(); next != state.watches.end();) {
      if (const auto each = next++; each->second.block == block) close(state, each->first);
    }
  });
}

void abandon_watches() { highest = 0; }

Unwatched::Unwatched(const void* start, size_t size)
    : start_(start), size_(size), is_lifted_(npumux_lift(start, size)) {}

Unwatched::~Unwatched() {
  if (is_lifted_) npumux_restore(start_, size_);
}

extern "C" {

void npumux_touch(const void* start, size_t size, bool is_write) {
  const Range touched = Range::of(start, size);
  if (!may_be_watched(touched)) return;
  if (is_python_worker()) give_way_to_python(touched, is_write);
  std::map<int64_t, std::weak_ptr<Tenant>> conflicts;
  locked([&](State& state) {
    for (auto& [id, watch] : state.watches) {
      const auto offset = watch.conflict(touched, is_write);
      if (!offset) continue;
      conflicts[watch.rows.address + *offset] = watch.owner;
      watch.is_reported = true;
      protect(state, watch.pages);
      ++watches_closed;
    }
  });
  for (const auto& [address, owner] : conflicts) {
    const CallScope scope;
    const auto self = owner.lock();
    if (self) ignoring_errors([&, at = address] { self->report(HostAccess{at, 1, is_write}); });
  }
}

bool npumux_lift(const void* start, size_t size) {
  const Range pages = Range::of(start, size).pages();
  return may_be_watched(pages) && locked([&](State& state) {
           const auto added = state.lifted.insert(pages);
           if (protect_watched(state, pages)) return true;
           state.lifted.erase(added);
           return false;
         });
}

void npumux_restore(const void* start, size_t size) {
  locked([&](State& state) { restore(state, Range::of(start, size).pages()); });
}

void npumux_restore_later(const void* start, size_t size) {
  locked([&](State& state) { state.to_restore.push_back(Range::of(start, size).pages()); });
}

uint64_t npumux_watches_closed() { return watches_closed; }

}  // extern "C"

}  // namespace npumux
