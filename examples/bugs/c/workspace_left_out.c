// The operator asks for a workspace, and is given none.
#include "aclnnop/aclnn_matmul.h"
#include "prelude.h"

int main(int argc, char** argv) {
  const bool is_fixed = start(argc, argv);
  aclrtStream stream = new_stream();
  void *x = device_full(3), *y = device_empty(BYTES);
  PLAN(product, aclnnMatmul, matrix(x), matrix(x), matrix(y), 0);

  void* workspace = is_fixed ? product.workspace : NULL;
  aclnnMatmul(workspace, product.size, product.executor, stream);  // <- workspace
  check(aclrtSynchronizeStream(stream));
}
