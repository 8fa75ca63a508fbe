// An input is freed once its operator has been launched. Unlike cudaFree, aclrtFree does not wait.
#include "aclnnop/aclnn_mul.h"
#include "prelude.h"

int main(int argc, char** argv) {
  const bool is_fixed = start(argc, argv);
  aclrtStream stream = new_stream();
  void *x = device_full(3), *y = device_empty(BYTES);
  PLAN(square, aclnnMul, matrix(x), matrix(x), matrix(y));

  check(aclnnMul(square.workspace, square.size, square.executor, stream));  // <- freed
  if (is_fixed) check(aclrtSynchronizeStream(stream));
  check(aclrtFree(x));  // <- freed
  aclrtSynchronizeStream(stream);
}
