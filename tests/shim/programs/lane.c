/* One thread waits for each of its additions, while another slips additions into the same stream.
 */
#include <pthread.h>
#include <unistd.h>

#include "check.h"

enum { WAITED = 3000, SLIPPED = 100 };

static aclrtContext context;
static aclTensorDesc* descs[2];
static aclDataBuffer* buffers[2];

static void add_one(void) {
  CHECK(aclopExecuteV2("Add", 2, descs, buffers, 1, descs, buffers, NULL, NULL));
}

static void* slip_in(void* unused) {
  CHECK(aclrtSetCurrentContext(context));
  for (int count = 0; count < SLIPPED; ++count) {
    usleep(2000);
    add_one();
    if (count % 2) CHECK(aclrtSynchronizeStream(NULL));
  }
  return unused;
}

int main(void) {
  const int64_t dims[] = {1};
  void* addresses[2];
  CHECK(setenv("NPUMUX_LANE_AFTER", "1", 1));
  CHECK(aclrtCreateContext(&context, 0));
  for (int32_t value = 0; value < 2; ++value) {
    CHECK(aclrtMalloc(&addresses[value], 4, ACL_MEM_MALLOC_HUGE_FIRST));
    CHECK(aclrtMemcpy(addresses[value], 4, &value, 4, ACL_MEMCPY_HOST_TO_DEVICE));
    descs[value] = aclCreateTensorDesc(ACL_INT32, 1, dims, ACL_FORMAT_ND);
    buffers[value] = aclCreateDataBuffer(addresses[value], 4);
  }
  pthread_t other;
  CHECK(pthread_create(&other, NULL, slip_in, NULL));
  for (int count = 0; count < WAITED; ++count) {
    add_one();
    CHECK(aclrtSynchronizeStream(NULL));
  }
  CHECK(pthread_join(other, NULL));
  CHECK(aclrtSynchronizeStream(NULL));
  int32_t sum = 0;
  CHECK(aclrtMemcpy(&sum, 4, addresses[0], 4, ACL_MEMCPY_DEVICE_TO_HOST));
  CHECK(sum != WAITED + SLIPPED);
  puts("all sums are right");
  return 0;
}
