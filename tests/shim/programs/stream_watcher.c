#include "check.h"

static void watch(aclrtStream stream, aclrtStreamState state, void* name) {
  uint32_t priority;
  CHECK(aclrtStreamGetPriority(stream, &priority));
  printf("%s %d %u\n", (const char*)name, state, priority);
}

int main(void) {
  static char name[] = "saw";
  aclrtStream stream;
  CHECK(aclrtSetDevice(0));
  CHECK(aclrtRegStreamStateCallback("watcher", watch, name));
  CHECK(aclrtCreateStreamWithConfig(&stream, 3, 0));
  CHECK(aclrtDestroyStream(stream));
  CHECK(aclrtRegStreamStateCallback("watcher", NULL, NULL));
  CHECK(aclrtCreateStream(&stream));
}
