/* A tenant that computes one checked sum, says so, and idles until its input ends.
 * With a count, it is that many tenants, one after another, each in a child that does not idle. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "acl/acl.h"

static void check(aclError status) {
  if (status == ACL_SUCCESS) return;
  fprintf(stderr, "%s\n", aclGetRecentErrMsg());
  exit(1);
}

static void compute(void) {
  float values[8] = {21};
  const int64_t dims[] = {8};
  void* on_device;
  aclrtStream stream;
  aclrtEvent event;
  check(aclrtSetDevice(0));
  check(aclrtCreateStream(&stream));
  check(aclrtCreateEvent(&event));
  check(aclrtMalloc(&on_device, sizeof values, ACL_MEM_MALLOC_HUGE_FIRST));
  check(aclrtMemcpy(on_device, sizeof values, values, sizeof values, ACL_MEMCPY_HOST_TO_DEVICE));
  aclTensorDesc* desc = aclCreateTensorDesc(ACL_FLOAT, 1, dims, ACL_FORMAT_ND);
  aclDataBuffer* buffer = aclCreateDataBuffer(on_device, sizeof values);
  aclTensorDesc* descs[] = {desc, desc};
  aclDataBuffer* buffers[] = {buffer, buffer};
  check(aclopExecuteV2("Add", 2, descs, buffers, 1, descs, buffers, NULL, stream));
  check(aclrtRecordEvent(event, stream));
  check(aclrtSynchronizeEvent(event));
  check(aclrtMemcpy(values, sizeof values, on_device, sizeof values, ACL_MEMCPY_DEVICE_TO_HOST));
  if (values[0] != 42) {
    fprintf(stderr, "21 and 21 gave %f\n", values[0]);
    exit(1);
  }
}

int main(int count, char** arguments) {
  if (count == 1) {
    compute();
    puts("ready");
    fflush(stdout);
    getchar();
    return 0;
  }
  for (int left = atoi(arguments[1]); left > 0; --left) {
    int status;
    if (fork() == 0) {
      compute();
      _exit(0);
    }
    if (wait(&status) < 0 || status != 0) return 1;
  }
  return 0;
}
