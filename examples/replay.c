// Captures some work once, and replays it three times. Each replay squares a number, and a host
// function prints it.
#include <stdio.h>
#include <stdlib.h>

#include "acl/acl.h"
#include "aclnnop/aclnn_mul.h"

static void check(int status) {
  if (status != ACL_SUCCESS) {
    fprintf(stderr, "%s\n", aclGetRecentErrMsg());
    exit(1);
  }
}

static void show(void* number) {
  static int replays;
  printf("replay %d: %g\n", ++replays, *(float*)number);
}

int main(void) {
  aclrtStream stream;
  void *device, *host;
  check(aclInit(NULL));
  check(aclrtSetDevice(0));
  check(aclrtCreateStream(&stream));
  check(aclrtMalloc(&device, sizeof(float), ACL_MEM_MALLOC_HUGE_FIRST));
  check(aclrtMallocHost(&host, sizeof(float)));
  *(float*)host = 2;

  const int64_t one = 1;
  aclTensor* x = aclCreateTensor(&one, 1, ACL_FLOAT, NULL, 0, ACL_FORMAT_ND, &one, 1, device);
  uint64_t workspace_size;
  aclOpExecutor* square;
  check(aclnnMulGetWorkspaceSize(x, x, x, &workspace_size, &square));

  aclmdlRI model;
  check(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL));
  check(aclrtMemcpyAsync(device, 4, host, 4, ACL_MEMCPY_HOST_TO_DEVICE, stream));
  check(aclnnMul(NULL, workspace_size, square, stream));
  check(aclrtMemcpyAsync(host, 4, device, 4, ACL_MEMCPY_DEVICE_TO_HOST, stream));
  check(aclrtLaunchHostFunc(stream, show, host));
  check(aclmdlRICaptureEnd(stream, &model));

  for (int turn = 0; turn < 3; ++turn) check(aclmdlRIExecuteAsync(model, stream));
  check(aclrtSynchronizeStream(stream));

  check(aclmdlRIDestroy(model));
  check(aclDestroyTensor(x));
  check(aclrtFreeHost(host));
  check(aclrtResetDevice(0));
  check(aclFinalize());
}
