// The work waits for its upload, but the next upload does not wait for the work.
#include "aclnnop/aclnn_mul.h"
#include "prelude.h"

int main(int argc, char** argv) {
  const bool is_fixed = start(argc, argv);
  aclrtStream copies = new_stream(), compute = new_stream();
  aclrtEvent uploaded = new_event(), used = new_event();
  void *x = device_empty(BYTES), *y = device_empty(BYTES);
  float* batches[] = {pinned_full(1), pinned_full(2), pinned_full(3)};

  for (int step = 0; step < 3; ++step) {
    check(aclrtMemcpyAsync(x, BYTES, batches[step], BYTES, UP, copies));  // <- race
    check(aclrtRecordEvent(uploaded, copies));
    check(aclrtStreamWaitEvent(compute, uploaded));
    PLAN(square, aclnnMul, matrix(x), matrix(x), matrix(y));
    check(aclnnMul(square.workspace, square.size, square.executor, compute));  // <- race
    check(aclrtRecordEvent(used, compute));
    if (is_fixed) check(aclrtStreamWaitEvent(copies, used));
  }
  check(aclrtSynchronizeDevice());
}
