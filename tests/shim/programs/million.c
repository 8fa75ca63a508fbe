/* For each line read: launches that many additions, each with descriptors of its own, then prints
   the sum so far and the bytes of heap in use. */
#include <malloc.h>

#include "aclnnop/aclnn_add.h"
#include "check.h"

static const int64_t DIMS[] = {1};

static void add_by_name(void* sum, void* one) {
  aclTensorDesc* desc = aclCreateTensorDesc(ACL_INT32, 1, DIMS, ACL_FORMAT_ND);
  aclTensorDesc* descs[] = {desc, desc};
  aclDataBuffer* buffers[] = {aclCreateDataBuffer(sum, 4), aclCreateDataBuffer(one, 4)};
  aclopAttr* attr = aclopCreateAttr();
  CHECK(aclopExecuteV2("Add", 2, descs, buffers, 1, descs, buffers, attr, NULL));
  aclopDestroyAttr(attr);
  aclDestroyTensorDesc(desc);
  CHECK(aclDestroyDataBuffer(buffers[0]));
  CHECK(aclDestroyDataBuffer(buffers[1]));
}

static void add_in_two_phases(void* sum, void* one) {
  int32_t scale = 1;
  uint64_t size;
  aclOpExecutor* executor;
  aclTensor* self = aclCreateTensor(DIMS, 1, ACL_INT32, NULL, 0, ACL_FORMAT_ND, DIMS, 1, sum);
  aclTensor* other = aclCreateTensor(DIMS, 1, ACL_INT32, NULL, 0, ACL_FORMAT_ND, DIMS, 1, one);
  aclScalar* alpha = aclCreateScalar(&scale, ACL_INT32);
  CHECK(aclnnAddGetWorkspaceSize(self, other, alpha, self, &size, &executor));
  CHECK(aclnnAdd(NULL, size, executor, NULL));
  CHECK(aclDestroyTensor(self));
  CHECK(aclDestroyTensor(other));
  CHECK(aclDestroyScalar(alpha));
}

int main(void) {
  int32_t value = 1;
  void *sum, *one;
  CHECK(aclrtSetDevice(0));
  CHECK(aclrtMalloc(&sum, 4, ACL_MEM_MALLOC_HUGE_FIRST));
  CHECK(aclrtMalloc(&one, 4, ACL_MEM_MALLOC_HUGE_FIRST));
  CHECK(aclrtMemset(sum, 4, 0, 4));
  CHECK(aclrtMemcpy(one, 4, &value, 4, ACL_MEMCPY_HOST_TO_DEVICE));
  for (int launches; scanf("%d", &launches) == 1;) {
    for (int count = 0; count < launches; ++count) {
      (count % 2 ? add_by_name : add_in_two_phases)(sum, one);
      if (count < launches / 50) CHECK(aclrtSynchronizeStream(NULL));
    }
    CHECK(aclrtSynchronizeStream(NULL));
    CHECK(aclrtMemcpy(&value, 4, sum, 4, ACL_MEMCPY_DEVICE_TO_HOST));
    const struct mallinfo2 heap = mallinfo2();
    printf("%d %zu\n", value, heap.uordblks + heap.hblkhd);
    fflush(stdout);
  }
  return 0;
}
