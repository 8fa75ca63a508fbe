// The result is printed as soon as its download has been queued.
#include "prelude.h"

int main(int argc, char** argv) {
  const bool is_fixed = start(argc, argv);
  aclrtStream stream = new_stream();
  void* y = device_full(9);
  float* result = pinned_full(0);

  check(aclrtMemcpyAsync(result, BYTES, y, BYTES, DOWN, stream));  // <- early-read
  if (is_fixed) check(aclrtSynchronizeStream(stream));
  printf("%g\n", result[0]);  // <- early-read
  check(aclrtSynchronizeStream(stream));
}
