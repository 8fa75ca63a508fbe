/* Launches tiny additions as fast as it can, and prints the seconds that each took.
 * With a total and a number of parts, it prints that after each part, and warms up with another. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "acl/acl.h"

enum { LAUNCHES = 300000 };

static void check(aclError status) {
  if (status == ACL_SUCCESS) return;
  fprintf(stderr, "%s\n", aclGetRecentErrMsg());
  exit(1);
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int given, char** arguments) {
  const int parts = given == 3 ? atoi(arguments[2]) + 1 : 1;
  const int launches = given == 3 ? atoi(arguments[1]) / (parts - 1) : LAUNCHES;
  float one[8] = {1}, sum[8] = {0};
  const int64_t dims[] = {8};
  void *one_on_device, *sum_on_device;
  check(aclrtSetDevice(0));
  check(aclrtMalloc(&one_on_device, sizeof one, ACL_MEM_MALLOC_HUGE_FIRST));
  check(aclrtMalloc(&sum_on_device, sizeof sum, ACL_MEM_MALLOC_HUGE_FIRST));
  check(aclrtMemcpy(one_on_device, sizeof one, one, sizeof one, ACL_MEMCPY_HOST_TO_DEVICE));
  check(aclrtMemcpy(sum_on_device, sizeof sum, sum, sizeof sum, ACL_MEMCPY_HOST_TO_DEVICE));
  aclTensorDesc* desc = aclCreateTensorDesc(ACL_FLOAT, 1, dims, ACL_FORMAT_ND);
  aclTensorDesc* descs[] = {desc, desc};
  aclDataBuffer* buffers[] = {aclCreateDataBuffer(sum_on_device, sizeof sum),
                              aclCreateDataBuffer(one_on_device, sizeof one)};

  check(aclopExecuteV2("Add", 2, descs, buffers, 1, descs, buffers, NULL, NULL));
  check(aclrtSynchronizeStream(NULL));
  for (int part = 0; part < parts; ++part) {
    const double start = now();
    for (int count = 0; count < launches; ++count) {
      check(aclopExecuteV2("Add", 2, descs, buffers, 1, descs, buffers, NULL, NULL));
    }
    check(aclrtSynchronizeStream(NULL));
    printf("%.12f\n", (now() - start) / launches);
    fflush(stdout);
  }

  check(aclrtMemcpy(sum, sizeof sum, sum_on_device, sizeof sum, ACL_MEMCPY_DEVICE_TO_HOST));
  if (sum[0] != parts * launches + 1) {
    fprintf(stderr, "%d additions of 1 gave %f\n", parts * launches + 1, sum[0]);
    return 1;
  }
  return 0;
}
