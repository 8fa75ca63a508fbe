/* Computes x + 2y with aclnn. It builds as C or C++, against npumux or against CANN. */
#include <stdio.h>
#include <stdlib.h>

#include "acl/acl.h"
#include "aclnnop/aclnn_add.h"

enum { LENGTH = 4, BYTES = LENGTH * sizeof(float) };

static void check(int status) {
  if (status == ACL_SUCCESS) return;
  fprintf(stderr, "%s\n", aclGetRecentErrMsg());
  exit(1);
}

static aclTensor* upload(const float* values, void** memory) {
  const int64_t dims[] = {LENGTH}, strides[] = {1};
  check(aclrtMalloc(memory, BYTES, ACL_MEM_MALLOC_HUGE_FIRST));
  check(aclrtMemcpy(*memory, BYTES, values, BYTES, ACL_MEMCPY_HOST_TO_DEVICE));
  return aclCreateTensor(dims, 1, ACL_FLOAT, strides, 0, ACL_FORMAT_ND, dims, 1, *memory);
}

int main(void) {
  float x[LENGTH] = {1, 2, 3, 4}, y[LENGTH] = {10, 20, 30, 40}, two = 2;
  aclrtStream stream;
  check(aclInit(NULL));
  check(aclrtSetDevice(0));
  check(aclrtCreateStream(&stream));

  void *x_memory, *y_memory, *workspace = NULL;
  aclTensor *x_tensor = upload(x, &x_memory), *y_tensor = upload(y, &y_memory);
  aclScalar* alpha = aclCreateScalar(&two, ACL_FLOAT);
  uint64_t size;
  aclOpExecutor* executor;
  check(aclnnAddGetWorkspaceSize(x_tensor, y_tensor, alpha, x_tensor, &size, &executor));
  if (size > 0) check(aclrtMalloc(&workspace, size, ACL_MEM_MALLOC_HUGE_FIRST));
  check(aclnnAdd(workspace, size, executor, stream));
  check(aclrtSynchronizeStream(stream));
  check(aclrtMemcpy(x, BYTES, x_memory, BYTES, ACL_MEMCPY_DEVICE_TO_HOST));
  printf("%g %g %g %g\n", x[0], x[1], x[2], x[3]);

  check(aclDestroyScalar(alpha));
  check(aclDestroyTensor(x_tensor));
  check(aclDestroyTensor(y_tensor));
  check(aclrtFree(x_memory));
  check(aclrtFree(y_memory));
  if (workspace != NULL) check(aclrtFree(workspace));
  check(aclrtDestroyStream(stream));
  check(aclrtResetDevice(0));
  check(aclFinalize());
  return 0;
}
