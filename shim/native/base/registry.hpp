// Objects that live only in this process, behind handles that are numbers and never reused.
// A handle that is stale, or of another kind, is therefore an error and not a crash.
#pragma once

#include <pthread.h>

#include <memory>
#include <mutex>
#include <unordered_map>

#include "base/call_scope.hpp"
#include "transport/wire.hpp"

namespace npumux {

class RegistryBase {
 protected:
  static std::mutex& mutex() {
    static std::mutex* const instance = [] {
      const auto unlock = [] { mutex().unlock(); };
      pthread_atfork([] { mutex().lock(); }, unlock, unlock);
      return new std::mutex;
    }();
    refuse_if_nested();
    return *instance;
  }

  static inline int64_t last_handle_ = int64_t{1} << 43;
};

// `Handle` is the opaque C type. `Object::KIND` names it in messages.
template <class Handle, class Object>
class Registry : RegistryBase {
 public:
  static Handle* add(Object object) {
    auto shared = std::make_shared<Object>(std::move(object));
    const std::lock_guard lock(mutex());
    last_handle_ += 16;
    objects().emplace(last_handle_, std::move(shared));
    return static_cast<Handle*>(as_pointer(last_handle_));
  }

  static std::shared_ptr<Object> get(const Handle* handle) {
    const std::lock_guard lock(mutex());
    return find(handle)->second;
  }

  static std::shared_ptr<Object> remove(const Handle* handle) {
    const std::lock_guard lock(mutex());
    return std::move(objects().extract(find(handle)).mapped());
  }

  static void discard(const Handle* handle) {
    const std::lock_guard lock(mutex());
    objects().erase(as_number(handle));
  }

 private:
  using Objects = std::unordered_map<int64_t, std::shared_ptr<Object>>;

  static Objects& objects() {
    static Objects* const instance = new Objects;
    return *instance;
  }

  static typename Objects::iterator find(const Handle* handle) {
    const auto found = objects().find(as_number(handle));
    if (found == objects().end()) {
      fail(ACL_ERROR_INVALID_PARAM, Hex(handle), " is not a live ", Object::KIND);
    }
    return found;
  }
};

// Copies a C array, after checking that it can be one.
template <class Item, class Count>
std::vector<Item> copy_array(const Item* items, Count count, const char* name) {
  constexpr uint64_t MOST_ITEMS = 1 << 16;
  if (static_cast<uint64_t>(count) > MOST_ITEMS) {
    fail(ACL_ERROR_INVALID_PARAM, "the length of ", name, " is ", count, ", not from 0 to ",
         MOST_ITEMS);
  }
  if (count == 0) return {};
  require(items, name);
  return std::vector<Item>(items, items + count);
}

}  // namespace npumux
