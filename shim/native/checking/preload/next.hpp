// Finds the function that a wrapper in this library stands in front of.
#pragma once

#include <dlfcn.h>

#define NEXT(type, name)                                                      \
  [] {                                                                        \
    static const auto next = reinterpret_cast<type*>(dlsym(RTLD_NEXT, name)); \
    return next;                                                              \
  }()
