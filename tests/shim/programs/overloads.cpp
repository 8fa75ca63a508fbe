// Uses the C++ overloads of acl_rt_api.h, and leaves out the arguments that may be null.
#include "acl/acl_op_compiler.h"
#include "acl/acl_rt_api.h"
#include "check.h"

static_assert(aclEngineType(0) == ACL_ENGINE_SYS && aclCompileType(0) == ACL_COMPILE_SYS &&
              aclCompileFlag(1) == ACL_OP_COMPILE_FUZZ);

int main() {
  aclrtStream stream;
  aclrtEvent event;
  int *device, *host, active = 0, least = 0;
  CHECK(aclrtSetDevice(0));
  CHECK(aclrtGetPrimaryCtxState(0, nullptr, &active) || active != 1);
  CHECK(aclrtDeviceGetStreamPriorityRange(&least, nullptr) || least != 7);
  CHECK(aclrtMemsetD32(nullptr, 0, 1, 0));
  CHECK(aclrtCreateStream(&stream, 3, 0));
  CHECK(aclrtCreateEvent(&event, ACL_EVENT_SYNC));
  CHECK(aclrtMalloc(&device, 8));
  CHECK(aclrtMallocHost(&host, 8));
  host[0] = 41, host[1] = 42;
  size_t size = 8;
  CHECK(aclrtMemcpyBatchAsync(&device, &size, &host, &size, 1, aclrtMemcpyBatchAttr{}, stream));
  CHECK(aclrtRecordEvent(event, stream));
  CHECK(aclrtSynchronizeEvent(event, 60000));
  CHECK(aclrtSynchronizeStream(stream, 60000));
  CHECK(aclrtSynchronizeDevice(60000));
  int copy[2];
  CHECK(aclrtMemcpy(copy, 8, device, 8, ACL_MEMCPY_DEVICE_TO_HOST));
  printf("copied %d %d\n", copy[0], copy[1]);
}
