// The program waits for the default stream, and saves a result that comes down on another.
#include "prelude.h"

int main(int argc, char** argv) {
  const bool is_fixed = start(argc, argv);
  aclrtStream copies = new_stream();
  void* y = device_full(9);
  float* result = pinned_full(0);
  FILE* file = tmpfile();

  check(aclrtMemcpyAsync(result, BYTES, y, BYTES, DOWN, copies));  // <- early-read
  check(aclrtSynchronizeStream(is_fixed ? copies : NULL));
  const size_t saved = fwrite(result, sizeof(float), LENGTH, file);  // <- early-read
  check(aclrtSynchronizeDevice());
  return saved == LENGTH ? 0 : 2;
}
