#include "tenant/mirror.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>

namespace npumux {
namespace {

template <class Table>
auto& live(Table& table, int64_t handle, const char* kind) {
  const auto found = table.find(handle);
  if (found == table.end()) {
    fail(ACL_ERROR_RT_INVALID_HANDLE, Hex(handle), " is not a live ", kind, " of this process");
  }
  return found->second;
}

template <class Map>
const typename Map::value_type* at_or_before(const Map& map, int64_t key) {
  const auto after = map.upper_bound(key);
  return after == map.begin() ? nullptr : &*std::prev(after);
}

int64_t offset_in(const Mapping& segment, const BlockOpened& block) {
  if (block.segment < 0 || block.address < block.segment || block.size < 0 ||
      block.size > segment.size() - (block.address - block.segment)) {
    fail(ACL_ERROR_RT_INTERNAL_ERROR, "the daemon placed a block outside its segment");
  }
  return block.address - block.segment;
}

// Maps the file, or with -1 takes addresses that nothing can touch. They replace what is at
// `fixed`.
char* map(int file, int64_t size, char* fixed = nullptr) {
  struct stat status{};
  if (file >= 0 && (fstat(file, &status) != 0 || status.st_size < size)) {
    fail(ACL_ERROR_RT_INTERNAL_ERROR, "the daemon gave a segment of less than ", size, " bytes");
  }
  const auto bytes = static_cast<size_t>(size);
  const int flags = (file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED) | (fixed ? MAP_FIXED : 0);
  void* data = mmap(fixed, bytes, file < 0 ? PROT_NONE : PROT_READ | PROT_WRITE, flags, file, 0);
  if (data == MAP_FAILED) {
    fail(ACL_ERROR_RT_MEMORY_ALLOCATION, "cannot map ", size, " bytes: ", std::strerror(errno));
  }
  // A forked child must not be able to write to its parent's memory.
  madvise(data, bytes, MADV_DONTFORK);
  return static_cast<char*>(data);
}

}  // namespace

Mapping::Mapping(const UniqueFd& file, int64_t size) : data_(map(file.get(), size)), size_(size) {}

Mapping::Mapping(int64_t reserved_size) : data_(map(-1, reserved_size)), size_(reserved_size) {}

void Mapping::place(const UniqueFd& file, int64_t offset, int64_t size) {
  map(file.get(), size, data_ + offset);
}

void Mapping::vacate(int64_t offset, int64_t size) { map(-1, size, data_ + offset); }

Mapping::~Mapping() { munmap(data_, static_cast<size_t>(size_)); }

void Mirror::apply(const Credit& notice) {
  if (const auto found = streams_.find(notice.stream); found != streams_.end()) {
    found->second.credits += notice.commands;
  }
}

void Mirror::apply(const StreamOpened& notice) {
  streams_[notice.stream] = {notice.context, STREAM_CREDITS};
}

void Mirror::apply(const HandleClosed& notice) {
  contexts_.erase(notice.handle);
  streams_.erase(notice.handle);
  events_.erase(notice.handle);
}

void Mirror::apply(const SegmentClosed& notice) {
  if (const auto closed = mappings_.extract(notice.address)) {
    pinned_segments_.erase(as_number(closed.mapped()->data()));
  }
}

void Mirror::apply(const ContextChanged& notice) {
  if (const auto found = contexts_.find(notice.context); found != contexts_.end()) {
    found->second.is_capturing = notice.is_capturing;
    found->second.failure.reset();
    if (notice.code) found->second.failure = Error(static_cast<int>(notice.code), notice.message);
  }
}

void Mirror::apply(const BlockClosed& notice) {
  const auto closed = blocks_.extract(notice.address);
  if (closed && closed.mapped().is_mapping) {
    // If another thread is copying in the reservation, the file stays until it is replaced.
    const auto found = mappings_.find(closed.mapped().segment);
    if (found != mappings_.end() && found->second.use_count() == 1) {
      const BlockOpened& block = closed.mapped();
      found->second->vacate(offset_in(*found->second, block), block.size);
    }
  }
  // A registration of pinned memory ends when that is freed.
  for (auto each = registrations.begin(); closed && each != registrations.end();) {
    const int64_t offset = each->second.address - notice.address;
    each = offset >= 0 && offset < closed.mapped().size ? registrations.erase(each) : ++each;
  }
}

const Mirror::Context* Mirror::context(int64_t handle) const {
  const auto found = contexts_.find(handle);
  return found == contexts_.end() ? nullptr : &found->second;
}

Mirror::Stream& Mirror::stream(int64_t handle) { return live(streams_, handle, "stream"); }

const EventOpened& Mirror::event(int64_t handle) const { return live(events_, handle, "event"); }

const BlockOpened& Mirror::block(int64_t address, size_t count, std::string_view name) const {
  const auto* found = at_or_before(blocks_, address);
  if (found == nullptr || address - found->first >= found->second.size) {
    fail(ACL_ERROR_RT_PARAM_INVALID, name, " is not in memory that this process has allocated ",
         "from ACL and not yet freed");
  }
  if (const size_t left = room(found->second, address, count); count > left) {
    fail(ACL_ERROR_RT_PARAM_INVALID, name, " needs ", count, " bytes, but its ",
         found->second.is_mapping ? "mapped memory" : "allocation", " ends after ", left);
  }
  return found->second;
}

size_t Mirror::room(const BlockOpened& block, int64_t address, size_t wanted) const {
  int64_t end = block.address + block.size;
  while (block.is_mapping && static_cast<size_t>(end - address) < wanted) {
    const auto next = blocks_.find(end);
    if (next == blocks_.end() || next->second.size <= 0) break;
    end += next->second.size;
  }
  return static_cast<size_t>(end - address);
}

std::optional<Region> Mirror::locate(const void* pointer, size_t count,
                                     std::string_view name) const {
  const int64_t address = translate(pointer, count);
  if (address == 0) return std::nullopt;
  const BlockOpened& found = block(address, count, name);
  if (found.segment == 0) return Region{address, found.device, nullptr, nullptr};
  const std::shared_ptr<Mapping> mapped = mapping(found.segment);
  if (!mapped) fail(ACL_ERROR_RT_PARAM_INVALID, name, " is still being allocated");
  const int64_t offset = offset_in(*mapped, found) + (address - found.address);
  return Region{address, found.device, mapped->data() + offset, mapped};
}

int64_t Mirror::translate(const void* pointer, size_t count) const {
  const int64_t address = as_number(pointer);
  if (address >= DEVICE_ADDRESS_BASE) return address;
  if (const auto* registered = registration(pointer, count)) {
    return registered->second.address + (address - registered->first);
  }
  const auto* pinned = at_or_before(pinned_segments_, address);
  if (pinned == nullptr || address - pinned->first >= mapping(pinned->second)->size()) return 0;
  return pinned->second + (address - pinned->first);
}

const Mirror::Registrations::value_type* Mirror::registration(const void* pointer,
                                                              size_t count) const {
  const auto* found = at_or_before(registrations, as_number(pointer));
  if (found == nullptr) return nullptr;
  const auto offset = static_cast<size_t>(as_number(pointer) - found->first);
  return offset < found->second.size && count <= found->second.size - offset ? found : nullptr;
}

void Mirror::check_unregistered(const void* pointer, size_t count) const {
  const auto* last =
      at_or_before(registrations, as_number(pointer) + static_cast<int64_t>(count) - 1);
  if (last != nullptr &&
      last->first + static_cast<int64_t>(last->second.size) > as_number(pointer)) {
    fail(ACL_ERROR_HOST_MEMORY_ALREADY_REGISTERED, "some of this range is registered already");
  }
}

std::shared_ptr<Mapping> Mirror::mapping(int64_t segment) const {
  const auto found = mappings_.find(segment);
  return found == mappings_.end() ? nullptr : found->second;
}

void Mirror::adopt(const BlockOpened& block, std::shared_ptr<Mapping> mapping) {
  const int64_t start = as_number(mapping->data());
  if (mappings_.try_emplace(block.segment, std::move(mapping)).second && block.device == HOST) {
    pinned_segments_[start] = block.segment;
  }
}

Region Mirror::place(const void* pointer, const UniqueFd& file) {
  const BlockOpened& found = block(as_number(pointer), 0, "virPtr");
  if (!mapping(found.segment)) adopt(found, std::make_shared<Mapping>(found.segment_size));
  Mapping& reservation = *mappings_.at(found.segment);
  reservation.place(file, offset_in(reservation, found), found.size);
  return locate(pointer, 0, "virPtr").value();
}

}  // namespace npumux
