// Wraps `_exit`, which runs no exit handlers. Python's multiprocessing ends its children with it.
#include "checking/hooks.hpp"
#include "checking/preload/next.hpp"

extern "C" void wrapped_exit(int status) __asm__("_exit");

void wrapped_exit(int status) {
  npumux_before_exit();
  NEXT(decltype(wrapped_exit), "_exit")(status);
}
