#include <stdio.h>
#include <stdlib.h>

#include "acl/acl.h"

#define CHECK(call)                                                                  \
  do {                                                                               \
    if (call) {                                                                      \
      const char* message = aclGetRecentErrMsg();                                    \
      fprintf(stderr, "line %d: %s: %s\n", __LINE__, #call, message ? message : ""); \
      exit(1);                                                                       \
    }                                                                                \
  } while (0)
