// Shows the program's own loads and stores of pinned memory while a copy to or from it is pending.
//
// The daemon says which rows to watch. Their pages are protected, and preload/ brings each fault
// here. A touch of the rows is reported, and ends the watch. Any other touch of their pages is let
// through, and the pages are then protected again.
#pragma once

#include "tenant/tenant.hpp"

namespace npumux {

// The tenant calls these with its lock held, before the mirror applies the notice.
void open_watch(std::weak_ptr<Tenant> owner, const Mirror& mirror, const WatchOpened& notice);
void close_watch(int64_t watch);
void close_watches_in(int64_t block);

// Ends all watching in a forked child.
void abandon_watches();

// Lifts the protection of a range for its scope, so that the shim's own copy is not reported twice.
class Unwatched {
 public:
  Unwatched(const void* start, size_t size);
  Unwatched(const Unwatched&) = delete;
  ~Unwatched();

 private:
  const void* start_;
  size_t size_;
  bool is_lifted_;
};

}  // namespace npumux
