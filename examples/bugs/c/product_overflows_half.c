// This cubeMathType lets the chip multiply floats in half precision, whose greatest value is 65504.
#include "aclnnop/aclnn_matmul.h"
#include "prelude.h"

int main(int argc, char** argv) {
  const bool is_fixed = start(argc, argv);
  enum { KEEP_DTYPE = 0, USE_FP16 = 2 };
  aclrtStream stream = new_stream();
  void *x = device_full(70000), *y = device_empty(BYTES);
  PLAN(product, aclnnMatmul, matrix(x), matrix(x), matrix(y), is_fixed ? KEEP_DTYPE : USE_FP16);

  check(aclnnMatmul(product.workspace, product.size, product.executor, stream));  // <- overflow
  check(aclrtSynchronizeStream(stream));
}
