// A running total starts in fresh memory, which on a chip holds whatever was there before.
#include "aclnnop/aclnn_add.h"
#include "prelude.h"

int main(int argc, char** argv) {
  const bool is_fixed = start(argc, argv);
  aclrtStream stream = new_stream();
  void *x = device_full(3), *total = device_empty(BYTES);
  float one = 1;
  PLAN(add, aclnnInplaceAdd, matrix(total), matrix(x), aclCreateScalar(&one, ACL_FLOAT));

  if (is_fixed) check(aclrtMemsetAsync(total, BYTES, 0, BYTES, stream));
  check(aclnnInplaceAdd(add.workspace, add.size, add.executor, stream));  // <- uninitialised
  check(aclrtSynchronizeStream(stream));
}
