// The next part of a file is read into the buffer that is still being uploaded.
#include "prelude.h"

int main(int argc, char** argv) {
  const bool is_fixed = start(argc, argv);
  aclrtStream stream = new_stream();
  char* weights = (char*)device_empty(3 * BYTES);
  float* staging = pinned_full(0);
  FILE* file = fopen("/dev/zero", "rb");

  for (int part = 0; part < 3; ++part) {
    char* target = weights + part * BYTES;
    if (fread(staging, 1, BYTES, file) != BYTES) return 2;               // <- early-write
    check(aclrtMemcpyAsync(target, BYTES, staging, BYTES, UP, stream));  // <- early-write
    if (is_fixed) check(aclrtSynchronizeStream(stream));
  }
  check(aclrtSynchronizeStream(stream));
}
