// Unlike cudaMemcpy, aclrtMemcpy waits for no stream.
#include "aclnnop/aclnn_mul.h"
#include "prelude.h"

int main(int argc, char** argv) {
  const bool is_fixed = start(argc, argv);
  aclrtStream stream = new_stream();
  void *x = device_full(3), *y = device_full(0);
  float result[LENGTH];
  PLAN(square, aclnnMul, matrix(x), matrix(x), matrix(y));

  check(aclnnMul(square.workspace, square.size, square.executor, stream));  // <- race
  if (is_fixed) check(aclrtSynchronizeStream(stream));
  check(aclrtMemcpy(result, BYTES, y, BYTES, DOWN));  // <- race
  check(aclrtSynchronizeStream(stream));
}
