// A replay ends with a download, and the program reads the result without waiting for it.
#include "prelude.h"

int main(int argc, char** argv) {
  const bool is_fixed = start(argc, argv);
  aclrtStream stream = new_stream();
  void* y = device_full(9);
  float* result = pinned_full(0);
  aclmdlRI graph;
  check(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL));
  check(aclrtMemcpyAsync(result, BYTES, y, BYTES, DOWN, stream));  // <- early-read
  check(aclmdlRICaptureEnd(stream, &graph));

  check(aclmdlRIExecuteAsync(graph, stream));
  if (is_fixed) check(aclrtSynchronizeStream(stream));
  printf("%g\n", result[0]);  // <- early-read
  check(aclrtSynchronizeStream(stream));
}
