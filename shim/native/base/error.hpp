// The one exception that the shim throws. boundary.hpp turns it into a status.
#pragma once

#include <cstdio>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

#include "acl/acl_base_rt.h"

namespace npumux {

class Error : public std::runtime_error {
 public:
  Error(aclError code, const std::string& message) : std::runtime_error(message), code_(code) {}
  aclError code() const { return code_; }

 private:
  aclError code_;
};

// Makes `join` print a handle or an address in hexadecimal.
struct Hex {
  explicit Hex(int64_t number) : value(static_cast<uint64_t>(number)) {}
  explicit Hex(const void* pointer) : value(reinterpret_cast<uintptr_t>(pointer)) {}
  unsigned long long value;
};

template <class T>
std::string to_text(const T& part) {
  if constexpr (std::is_same_v<T, Hex>) {
    char digits[19];
    std::snprintf(digits, sizeof digits, "0x%llx", part.value);
    return digits;
  } else if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
    return std::to_string(+part);
  } else {
    return std::string(part);
  }
}

template <class... Parts>
std::string join(const Parts&... parts) {
  return (to_text(parts) + ...);
}

template <class... Parts>
[[noreturn]] void fail(int64_t code, const Parts&... parts) {
  throw Error(static_cast<aclError>(code), join(parts...));
}

// A null argument. The aclnn functions have a code of their own for it.
class NullError : public Error {
 public:
  explicit NullError(std::string_view name)
      : Error(ACL_ERROR_INVALID_PARAM, join(name, " is null")) {}
};

template <class Pointer>
void require(Pointer pointer, std::string_view name) {
  if (pointer == nullptr) throw NullError(name);
}

// For clean-up that needs the daemon. If the daemon is gone, there is nothing left to clean up.
template <class Action>
void ignoring_errors(const Action& action) {
  try {
    action();
  } catch (const std::exception&) {
  }
}

}  // namespace npumux
