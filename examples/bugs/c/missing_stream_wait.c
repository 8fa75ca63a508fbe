// A batch is uploaded on one stream and used on another, which does not wait for it.
#include "aclnnop/aclnn_mul.h"
#include "prelude.h"

int main(int argc, char** argv) {
  const bool is_fixed = start(argc, argv);
  aclrtStream copies = new_stream(), compute = new_stream();
  aclrtEvent uploaded = new_event();
  void *x = device_full(0), *y = device_empty(BYTES);
  float* batch = pinned_full(3);
  PLAN(square, aclnnMul, matrix(x), matrix(x), matrix(y));

  check(aclrtMemcpyAsync(x, BYTES, batch, BYTES, UP, copies));  // <- race
  check(aclrtRecordEvent(uploaded, copies));
  if (is_fixed) check(aclrtStreamWaitEvent(compute, uploaded));
  check(aclnnMul(square.workspace, square.size, square.executor, compute));  // <- race
  check(aclrtSynchronizeDevice());
}
