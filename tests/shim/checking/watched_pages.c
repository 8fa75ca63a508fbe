// A program that lives around pages which are being watched. It prints what it has got through.
#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "acl/acl.h"

#define OK(call) assert((call) == ACL_SUCCESS)
#define UP ACL_MEMCPY_HOST_TO_DEVICE
#define DOWN ACL_MEMCPY_DEVICE_TO_HOST

enum { SIZE = 256, THREADS = 4 };

static void* device;
static char *watched, *neighbour;
static sigjmp_buf recovery;

static void recover(int number) { siglongjmp(recovery, number); }

static void* count_up(void* counter) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, NULL);
  for (int turn = 0; turn < 100; ++turn) ++*(volatile char*)counter;
  return NULL;
}

static void use_the_neighbour(void) {
  pthread_t threads[THREADS];
  memset(neighbour, 0, SIZE);
  for (int each = 0; each < THREADS; ++each) {
    pthread_create(&threads[each], NULL, count_up, neighbour + each);
  }
  for (int each = 0; each < THREADS; ++each) pthread_join(threads[each], NULL);
  assert(memcmp(neighbour, "dddd", THREADS) == 0);

  int ends[2];
  const struct iovec parts[] = {{neighbour + 8, 1}, {neighbour + 9, 3}};
  assert(pipe(ends) == 0 && write(ends[1], neighbour, 4) == 4 && readv(ends[0], parts, 2) == 4);
  OK(aclrtMemcpy(neighbour + 12, 4, neighbour + 8, 4, ACL_MEMCPY_HOST_TO_HOST));
  printf("neighbour %.8s\n", neighbour + 8);
}

static void meet_real_faults(void) {
  volatile char* forbidden = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  signal(SIGSEGV, recover);
  signal(SIGTRAP, recover);
  if (sigsetjmp(recovery, 1) == 0) *forbidden = 1, abort();
  if (sigsetjmp(recovery, 1) == 0) raise(SIGTRAP), abort();
  int status;
  if (fork() == 0) signal(SIGSEGV, SIG_DFL), *forbidden = 1, _exit(0);
  wait(&status);
  printf("recovered, and a child died of %d\n", WTERMSIG(status));
}

static void upload_registered_memory(void) {
  const size_t page = getpagesize();
  char* own = aligned_alloc(page, page);
  memset(own, 5, page);
  OK(aclrtHostRegisterV2(own, page, ACL_HOST_REG_PINNED));
  OK(aclrtMemcpyAsync(device, SIZE, own, SIZE, UP, NULL));  // <- early-write
  int status;
  if (fork() == 0) _exit(++own[0]);
  wait(&status);
  printf("a child has its own %d, and we read %d\n", WEXITSTATUS(status), own[0]);
  own[SIZE - 1] = 1;  // <- early-write
  OK(aclrtSynchronizeStream(NULL));
  OK(aclrtHostUnregister(own));
}

int main(void) {
  setvbuf(stdout, NULL, _IONBF, 0);
  OK(aclInit(NULL));
  OK(aclrtSetDevice(0));
  OK(aclrtMalloc(&device, SIZE, ACL_MEM_MALLOC_HUGE_FIRST));
  OK(aclrtMemset(device, SIZE, 7, SIZE));
  OK(aclrtMallocHost((void**)&watched, 2 * SIZE));
  neighbour = watched + SIZE;

  OK(aclrtMemcpy2dAsync(watched, 32, device, 16, 16, 8, DOWN, NULL));  // <- early-read
  use_the_neighbour();
  meet_real_faults();
  watched[16] = 1;                          // This is between two rows.
  const volatile char early = watched[32];  // <- early-read
  (void)early;
  OK(aclrtSynchronizeStream(NULL));
  printf("downloaded %d\n", watched[32]);
  upload_registered_memory();
}
