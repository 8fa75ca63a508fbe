// The event is recorded before the work that it should stand for, so waiting for it proves nothing.
#include "aclnnop/aclnn_mul.h"
#include "prelude.h"

int main(int argc, char** argv) {
  const bool is_fixed = start(argc, argv);
  aclrtStream compute = new_stream(), copies = new_stream();
  aclrtEvent computed = new_event();
  void *x = device_full(3), *y = device_full(0);
  float* result = pinned_full(0);
  PLAN(square, aclnnMul, matrix(x), matrix(x), matrix(y));

  if (!is_fixed) check(aclrtRecordEvent(computed, compute));
  check(aclnnMul(square.workspace, square.size, square.executor, compute));  // <- race
  if (is_fixed) check(aclrtRecordEvent(computed, compute));
  check(aclrtStreamWaitEvent(copies, computed));
  check(aclrtMemcpyAsync(result, BYTES, y, BYTES, DOWN, copies));  // <- race
  check(aclrtSynchronizeDevice());
}
