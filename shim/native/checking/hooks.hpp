// What the core exports for the library in preload/. Any thread may call these at any time.
#pragma once

#include <cstddef>
#include <cstdint>

extern "C" {

// Reports an access to the range if it conflicts with a pending copy.
void npumux_touch(const void* start, size_t size, bool is_write);

// Lifts the protection of the range's pages. False if none of them is watched.
bool npumux_lift(const void* start, size_t size);

// Undoes a lift that returned true.
void npumux_restore(const void* start, size_t size);

// Undoes a lift when the next watch opens or closes.
void npumux_restore_later(const void* start, size_t size);

// How many watches have closed so far.
uint64_t npumux_watches_closed();

// Waits until the daemon has checked all of this process's requests. It drops those that it has
// not read when a process leaves.
void npumux_before_exit();

// The preloaded library defines this. It installs the signal handlers, once.
void npumux_catch_faults();
}
