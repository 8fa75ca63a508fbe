// Wraps the C library's input and output, so that it works on watched pages and is checked too.
//
// The kernel raises no signal when a system call meets a protected page. It fails with EFAULT.
#include <sys/socket.h>
#include <sys/uio.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "checking/hooks.hpp"
#include "checking/preload/next.hpp"

namespace {

// Every argument and result of these functions is an integer or a pointer, so one type fits all.
using Wrapped = long(long, long, long, long, long, long);

constexpr bool FILLS = true, DRAINS = false;

struct Buffers {
  const iovec* parts;
  size_t count;
};

iovec buffer(long start, long size) {
  return {reinterpret_cast<void*>(start), static_cast<size_t>(size)};
}

Buffers vector(long parts, long count) {
  const bool is_valid = parts != 0 && count > 0 && count <= IOV_MAX;
  return {reinterpret_cast<const iovec*>(parts), is_valid ? static_cast<size_t>(count) : 0};
}

Buffers message(long header) {
  const auto* const given = reinterpret_cast<const msghdr*>(header);
  if (given == nullptr) return {};
  return vector(reinterpret_cast<long>(given->msg_iov), static_cast<long>(given->msg_iovlen));
}

// Makes the call with the buffers' protection lifted. Its result counts units of `unit` bytes.
template <class Call>
long transfer(Buffers buffers, long unit, bool is_write, const Call& call) {
  bool is_lifted[IOV_MAX];
  for (size_t index = 0; index < buffers.count; ++index) {
    is_lifted[index] = npumux_lift(buffers.parts[index].iov_base, buffers.parts[index].iov_len);
  }
  const long result = call();
  const int error = errno;
  auto left = static_cast<size_t>(std::max(result, 0L) * unit);
  for (size_t index = 0; index < buffers.count; ++index) {
    const auto [start, size] = buffers.parts[index];
    if (is_lifted[index]) npumux_touch(start, std::min(size, left), is_write);
    if (is_lifted[index]) npumux_restore(start, size);
    left -= std::min(size, left);
  }
  errno = error;
  return result;
}

template <class Call>
long transfer(const iovec& only, long unit, bool is_write, const Call& call) {
  return transfer(Buffers{&only, 1}, unit, is_write, call);
}

}  // namespace

#define WRAP(name, buffers, unit, is_write)                                  \
  extern "C" Wrapped wrapped_##name __asm__(#name);                          \
  long wrapped_##name(long a, long b, long c, long d, long e, long f) {      \
    return transfer(buffers, unit, is_write,                                 \
                    [&] { return NEXT(Wrapped, #name)(a, b, c, d, e, f); }); \
  }

WRAP(read, buffer(b, c), 1, FILLS)
WRAP(pread, buffer(b, c), 1, FILLS)
WRAP(pread64, buffer(b, c), 1, FILLS)
WRAP(recv, buffer(b, c), 1, FILLS)
WRAP(recvfrom, buffer(b, c), 1, FILLS)
WRAP(fread, buffer(a, b* c), b, FILLS)
WRAP(fread_unlocked, buffer(a, b* c), b, FILLS)
WRAP(readv, vector(b, static_cast<int>(c)), 1, FILLS)
WRAP(preadv, vector(b, static_cast<int>(c)), 1, FILLS)
WRAP(preadv64, vector(b, static_cast<int>(c)), 1, FILLS)
WRAP(preadv64v2, vector(b, static_cast<int>(c)), 1, FILLS)
WRAP(recvmsg, message(b), 1, FILLS)

// Programs that are built with _FORTIFY_SOURCE call these.
WRAP(__read_chk, buffer(b, c), 1, FILLS)
WRAP(__pread_chk, buffer(b, c), 1, FILLS)
WRAP(__pread64_chk, buffer(b, c), 1, FILLS)
WRAP(__recv_chk, buffer(b, c), 1, FILLS)
WRAP(__recvfrom_chk, buffer(b, c), 1, FILLS)
WRAP(__fread_chk, buffer(a, c* d), c, FILLS)

WRAP(write, buffer(b, c), 1, DRAINS)
WRAP(pwrite, buffer(b, c), 1, DRAINS)
WRAP(pwrite64, buffer(b, c), 1, DRAINS)
WRAP(send, buffer(b, c), 1, DRAINS)
WRAP(sendto, buffer(b, c), 1, DRAINS)
WRAP(fwrite, buffer(a, b* c), b, DRAINS)
WRAP(fwrite_unlocked, buffer(a, b* c), b, DRAINS)
WRAP(writev, vector(b, static_cast<int>(c)), 1, DRAINS)
WRAP(pwritev, vector(b, static_cast<int>(c)), 1, DRAINS)
WRAP(pwritev64, vector(b, static_cast<int>(c)), 1, DRAINS)
WRAP(pwritev64v2, vector(b, static_cast<int>(c)), 1, DRAINS)
WRAP(sendmsg, message(b), 1, DRAINS)
