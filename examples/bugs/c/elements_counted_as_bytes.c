// The upload is given the number of floats where it takes bytes, so it copies a quarter of them.
#include "aclnnop/aclnn_mul.h"
#include "prelude.h"

int main(int argc, char** argv) {
  const bool is_fixed = start(argc, argv);
  aclrtStream stream = new_stream();
  void *x = device_empty(BYTES), *y = device_empty(BYTES);
  PLAN(square, aclnnMul, matrix(x), matrix(x), matrix(y));

  check(aclrtMemcpy(x, BYTES, pinned_full(3), is_fixed ? BYTES : LENGTH, UP));
  check(aclnnMul(square.workspace, square.size, square.executor, stream));  // <- uninitialised
  check(aclrtSynchronizeStream(stream));
}
