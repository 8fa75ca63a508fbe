// What the shim knows of its tenant's handles and memory, kept current by the daemon's notices.
// It lets an asynchronous call be checked with no round trip. Its owner does the locking.
#pragma once

#include <map>
#include <memory>
#include <unordered_map>

#include "base/error.hpp"
#include "base/unique_fd.hpp"
#include "protocol.hpp"

namespace npumux {

// A segment, mapped into this process, or a reservation with files placed in it.
class Mapping {
 public:
  Mapping(const UniqueFd& file, int64_t size);
  explicit Mapping(int64_t reserved_size);
  Mapping(const Mapping&) = delete;
  ~Mapping();

  void place(const UniqueFd& file, int64_t offset, int64_t size);
  void vacate(int64_t offset, int64_t size);

  char* data() const { return data_; }
  int64_t size() const { return size_; }

 private:
  char* data_;
  int64_t size_;
};

// Bytes that lie within one of the tenant's blocks, or within adjacent mappings.
struct Region {
  int64_t address;
  int64_t device;                    // HOST for pinned memory.
  char* data;                        // Null for imported memory.
  std::shared_ptr<Mapping> mapping;  // Keeps `data` good, even if another thread frees the block.
};

// Host memory that the program has registered.
struct Registration {
  size_t size;
  int64_t address;
  int64_t own_block = 0;  // The pinned block mapped over it, unless it was pinned already.
  bool is_mapped = false;
};

class Mirror {
 public:
  struct Context : ContextOpened {
    bool is_capturing = false;
    std::optional<Error> failure{};
  };

  struct Stream {
    int64_t context;
    int64_t credits;
    uint32_t tasks = 0;
  };

  using Registrations = std::map<int64_t, Registration>;  // By where they start on the host.

  void apply(const Credit& notice);
  void apply(const ContextOpened& notice) { contexts_[notice.context] = {notice}; }
  void apply(const ContextChanged& notice);
  void apply(const StreamOpened& notice);
  void apply(const EventOpened& notice) { events_[notice.event] = notice; }
  void apply(const HandleClosed& notice);
  void apply(const BlockOpened& notice) { blocks_[notice.address] = notice; }
  void apply(const BlockClosed& notice);
  void apply(const SegmentClosed& notice);

  const Context* context(int64_t handle) const;
  // These two throw the vendor's code for a handle that is not live.
  Stream& stream(int64_t handle);
  const EventOpened& event(int64_t handle) const;

  // The block that holds all of these device addresses, or the first of the mappings that do.
  // Throws if there is none.
  const BlockOpened& block(int64_t address, size_t count, std::string_view name) const;
  // How many bytes can be used from an address in the block on. It may stop counting at `wanted`.
  size_t room(const BlockOpened& block, int64_t address, size_t wanted) const;

  // Finds bytes in ACL's memory, and throws if no one live block holds them. Empty if pageable.
  std::optional<Region> locate(const void* pointer, size_t count, std::string_view name) const;

  // The address by which the daemon knows these bytes, or 0 for pageable memory.
  int64_t translate(const void* pointer, size_t count) const;

  const Registrations::value_type* registration(const void* pointer, size_t count) const;
  void check_unregistered(const void* pointer, size_t count) const;

  std::shared_ptr<Mapping> mapping(int64_t segment) const;
  // Records a segment's mapping, unless another thread has mapped it meanwhile.
  void adopt(const BlockOpened& block, std::shared_ptr<Mapping> mapping);
  // Maps the file of the physical memory that the daemon has mapped at this address.
  Region place(const void* pointer, const UniqueFd& file);

  Registrations registrations;

 private:
  std::unordered_map<int64_t, Context> contexts_;
  std::unordered_map<int64_t, Stream> streams_;
  std::unordered_map<int64_t, EventOpened> events_;
  std::map<int64_t, BlockOpened> blocks_;
  std::unordered_map<int64_t, std::shared_ptr<Mapping>> mappings_;
  std::map<int64_t, int64_t> pinned_segments_;  // By where they are mapped.
};

}  // namespace npumux
