// A file descriptor that closes itself.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <utility>

namespace npumux {

class UniqueFd {
 public:
  UniqueFd() = default;
  explicit UniqueFd(int fd) : fd_(fd) {}
  UniqueFd(UniqueFd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  UniqueFd& operator=(UniqueFd other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~UniqueFd() {
    if (fd_ >= 0) ::close(fd_);
  }

  int get() const { return fd_; }
  int release() { return std::exchange(fd_, -1); }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

// Occupies whichever of descriptors 0, 1 and 2 the program has closed, so that the shim's own get
// other numbers and the program does not print into them. Writing to these fails, as it did before.
class StandardDescriptorsReserved {
 public:
  StandardDescriptorsReserved() {
    for (int fd = 0; fd <= STDERR_FILENO; ++fd) {
      if (fcntl(fd, F_GETFD) < 0) reserved_[fd] = UniqueFd(open("/", O_PATH | O_CLOEXEC));
    }
  }

 private:
  UniqueFd reserved_[STDERR_FILENO + 1];
};

}  // namespace npumux
