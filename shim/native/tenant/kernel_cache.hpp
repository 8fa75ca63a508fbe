// The kernels that this tenant has compiled, so that a repeated call needs no round trip.
#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "base/error.hpp"
#include "protocol.hpp"

namespace npumux {

class Tenant;

struct Kernel {
  std::weak_ptr<Tenant> owner;
  int64_t id;
  std::string name{};
  std::vector<size_t> spans{};   // The bytes that each operand covers, inputs first.
  std::vector<int64_t> facts{};  // For an operator, each output's dtype, rank and dims.

  int64_t id_in(const Tenant& tenant) const {
    if (owner.lock().get() != &tenant) {
      fail(ACL_ERROR_INVALID_PARAM, "the kernel or executor is from before aclFinalize");
    }
    return id;
  }
};

// A least-recently-used cache, keyed by the packed spec.
class KernelCache {
 public:
  std::shared_ptr<const Kernel> find(std::string_view spec) {
    const std::lock_guard lock(mutex_);
    const auto found = index_.find(spec);
    if (found == index_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
    return found->second->second;
  }

  void add(std::string spec, std::shared_ptr<const Kernel> kernel) {
    const std::lock_guard lock(mutex_);
    if (index_.count(spec) != 0) return;
    entries_.emplace_front(std::move(spec), std::move(kernel));
    index_.emplace(entries_.front().first, entries_.begin());
    if (entries_.size() > CACHED_KERNELS) {
      index_.erase(entries_.back().first);
      entries_.pop_back();
    }
  }

 private:
  using Entries = std::list<std::pair<std::string, std::shared_ptr<const Kernel>>>;

  std::mutex mutex_;
  Entries entries_;
  std::unordered_map<std::string_view, Entries::iterator> index_;
};

}  // namespace npumux
