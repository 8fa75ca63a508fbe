/* Threads with a context each add up on their own streams, and allocate as they go. */
#include <pthread.h>

#include "check.h"

enum { THREADS = 6, ROUNDS = 20, ADDITIONS = 100 };

static void* add_up(void* device) {
  const int64_t dims[] = {1};
  aclrtContext context;
  aclrtStream stream;
  aclrtEvent event;
  CHECK(aclrtCreateContext(&context, (int32_t)(intptr_t)device));
  CHECK(aclrtCreateStream(&stream));
  CHECK(aclrtCreateEvent(&event));
  aclTensorDesc* desc = aclCreateTensorDesc(ACL_INT32, 1, dims, ACL_FORMAT_ND);
  aclTensorDesc* descs[] = {desc, desc};
  for (int32_t step = 1; step <= ROUNDS; ++step) {
    int32_t* host;
    void *sum, *addend;
    CHECK(aclrtMallocHost((void**)&host, sizeof *host));
    CHECK(aclrtMalloc(&sum, sizeof step, ACL_MEM_MALLOC_HUGE_FIRST));
    CHECK(aclrtMalloc(&addend, (size_t)step << 18, ACL_MEM_MALLOC_HUGE_FIRST));
    CHECK(aclrtMemcpy(addend, sizeof step, &step, sizeof step, ACL_MEMCPY_HOST_TO_DEVICE));
    CHECK(aclrtMemsetAsync(sum, sizeof step, 0, sizeof step, stream));
    aclDataBuffer* buffers[] = {aclCreateDataBuffer(sum, 4), aclCreateDataBuffer(addend, 4)};
    for (int count = 0; count < ADDITIONS; ++count) {
      CHECK(aclopExecuteV2("Add", 2, descs, buffers, 1, descs, buffers, NULL, stream));
    }
    CHECK(aclrtRecordEvent(event, stream));
    CHECK(aclrtStreamWaitEvent(NULL, event));
    CHECK(aclrtMemcpyAsync(host, 4, sum, 4, ACL_MEMCPY_DEVICE_TO_HOST, NULL));
    CHECK(aclrtSynchronizeStream(NULL));
    CHECK(*host != step * ADDITIONS);
    CHECK(aclDestroyDataBuffer(buffers[0]));
    CHECK(aclDestroyDataBuffer(buffers[1]));
    CHECK(aclrtFreeHost(host));
    CHECK(aclrtFree(sum));
    CHECK(aclrtFree(addend));
  }
  aclDestroyTensorDesc(desc);
  CHECK(aclrtDestroyEvent(event));
  CHECK(aclrtDestroyContext(context));
  return NULL;
}

int main(void) {
  pthread_t threads[THREADS];
  CHECK(aclInit(NULL));
  for (intptr_t index = 0; index < THREADS; ++index) {
    CHECK(pthread_create(&threads[index], NULL, add_up, (void*)(index % 2)));
  }
  for (int index = 0; index < THREADS; ++index) CHECK(pthread_join(threads[index], NULL));
  CHECK(aclFinalize());
  puts("all sums are right");
  return 0;
}
