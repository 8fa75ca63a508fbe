// A captured graph is replayed on one stream while its input is still being filled on another.
#include "aclnnop/aclnn_mul.h"
#include "prelude.h"

int main(int argc, char** argv) {
  const bool is_fixed = start(argc, argv);
  aclrtStream inputs = new_stream(), replays = new_stream();
  void *x = device_full(3), *y = device_empty(BYTES);
  PLAN(square, aclnnMul, matrix(x), matrix(x), matrix(y));
  aclmdlRI graph;
  check(aclmdlRICaptureBegin(replays, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL));
  check(aclnnMul(square.workspace, square.size, square.executor, replays));  // <- race
  check(aclmdlRICaptureEnd(replays, &graph));

  check(aclrtMemsetAsync(x, BYTES, 0, BYTES, is_fixed ? replays : inputs));  // <- race
  check(aclmdlRIExecuteAsync(graph, replays));
  check(aclrtSynchronizeDevice());
}
