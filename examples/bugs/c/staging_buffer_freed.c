// A pinned buffer is freed while its upload is still queued.
#include "prelude.h"

int main(int argc, char** argv) {
  const bool is_fixed = start(argc, argv);
  aclrtStream stream = new_stream();
  void* x = device_empty(BYTES);
  float* staging = pinned_full(3);

  check(aclrtMemcpyAsync(x, BYTES, staging, BYTES, UP, stream));  // <- freed
  if (is_fixed) check(aclrtSynchronizeStream(stream));
  check(aclrtFreeHost(staging));  // <- freed
  aclrtSynchronizeStream(stream);
}
