// What every program in this folder begins with.
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "acl/acl.h"
#include "aclnn/acl_meta.h"

enum { LENGTH = 1024, BYTES = LENGTH * sizeof(float) };

#define UP ACL_MEMCPY_HOST_TO_DEVICE
#define DOWN ACL_MEMCPY_DEVICE_TO_HOST

static inline void check(int status) {
  if (status == ACL_SUCCESS) return;
  fprintf(stderr, "%s\n", aclGetRecentErrMsg());
  exit(2);
}

// Opens device 0, and returns whether the program was given --fixed.
static inline bool start(int argc, char** argv) {
  check(aclInit(NULL));
  check(aclrtSetDevice(0));
  return argc > 1 && strcmp(argv[1], "--fixed") == 0;
}

static inline aclrtStream new_stream(void) {
  aclrtStream stream;
  check(aclrtCreateStream(&stream));
  return stream;
}

static inline aclrtEvent new_event(void) {
  aclrtEvent event;
  check(aclrtCreateEventExWithFlag(&event, ACL_EVENT_SYNC));
  return event;
}

static inline void* device_empty(size_t bytes) {
  void* memory = NULL;
  if (bytes > 0) check(aclrtMalloc(&memory, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
  return memory;
}

static inline void* device_full(float value) {
  float values[LENGTH];
  for (int index = 0; index < LENGTH; ++index) values[index] = value;
  void* memory = device_empty(BYTES);
  check(aclrtMemcpy(memory, BYTES, values, BYTES, UP));
  return memory;
}

static inline float* pinned_full(float value) {
  void* memory;
  check(aclrtMallocHost(&memory, BYTES));
  for (int index = 0; index < LENGTH; ++index) ((float*)memory)[index] = value;
  return (float*)memory;
}

// Describes BYTES of memory as a matrix of 32 by 32 floats.
static inline aclTensor* matrix(void* memory) {
  const int64_t dims[] = {32, 32}, strides[] = {32, 1};
  return aclCreateTensor(dims, 2, ACL_FLOAT, strides, 0, ACL_FORMAT_ND, dims, 2, memory);
}

// An operator that is ready to launch.
typedef struct {
  void* workspace;
  uint64_t size;
  aclOpExecutor* executor;
} Plan;

#define PLAN(plan, name, ...)                                             \
  Plan plan;                                                              \
  check(name##GetWorkspaceSize(__VA_ARGS__, &plan.size, &plan.executor)); \
  plan.workspace = device_empty(plan.size)
