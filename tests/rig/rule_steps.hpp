// The helpers that rules use, as rule_steps.py has them. Handles and addresses are numbers.
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <string>
#include <thread>
#include <vector>

#include "../shim/programs/check.h"
#include "acl/acl_op_compiler.h"

namespace helpers {

using Word = int64_t;

inline void* at(Word number) { return reinterpret_cast<void*>(number); }

inline void expect(bool holds, const char* place, int status = 0) {
  if (holds) return;
  const char* message = aclGetRecentErrMsg();
  fprintf(stderr, "%s: status %d: %s\n", place, status, message ? message : "");
  _exit(1);
}

inline Word new_stream() {
  aclrtStream stream;
  CHECK(aclrtCreateStream(&stream));
  return Word(stream);
}

inline Word start() {
  CHECK(aclInit(nullptr));
  CHECK(aclrtSetDevice(0));
  return new_stream();
}

inline Word config_file(Word text) {
  const int fd = memfd_create("config", 0);
  dprintf(fd, "%s", (const char*)text);
  static char path[32];
  snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
  return Word(path);
}

inline Word this_thread() { return Word(pthread_self()); }

inline bool said(Word words) {
  const char* message = aclGetRecentErrMsg();
  return message && strstr(message, (const char*)words);
}

inline bool same_text(Word first, Word second) {
  return strcmp((const char*)first, (const char*)second) == 0;
}

inline Word pageable(Word size) {
  return Word(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

inline Word zeroed(Word size) {
  void* address;
  CHECK(aclrtMalloc(&address, size, ACL_MEM_MALLOC_HUGE_FIRST));
  CHECK(aclrtMemset(address, size, 0, size));
  return Word(address);
}

inline Word properties(Word id, Word type, Word attribute) {
  static aclrtPhysicalMemProp prop;
  prop.location = {uint32_t(id), aclrtMemLocationType(type)};
  prop.memAttr = aclrtMemAttr(attribute);
  return Word(&prop);
}

inline Word on_device(Word device, Word attribute) { return properties(device, 1, attribute); }
inline Word on_host() { return properties(0, 0, 2); }

inline Word peek(Word host) { return *(volatile Word*)host; }
inline void poke(Word host, Word value) { *(volatile Word*)host = value; }

inline Word read(Word address) {
  Word word;
  CHECK(aclrtMemcpy(&word, 8, at(address), 8, ACL_MEMCPY_DEVICE_TO_HOST));
  return word;
}

inline void write(Word address, Word word) {
  CHECK(aclrtMemcpy(at(address), 8, &word, 8, ACL_MEMCPY_HOST_TO_DEVICE));
}

inline aclError delay(Word stream, Word microseconds) {
  aclopAttr* attr = aclopCreateAttr();
  CHECK(aclopSetAttrInt(attr, "microseconds", microseconds));
  return aclopExecuteV2("Delay", 0, nullptr, nullptr, 0, nullptr, nullptr, attr, at(stream));
}

inline void add(Word total, Word term, Word stream) {
  const int64_t one = 1;
  aclTensorDesc* desc = aclCreateTensorDesc(ACL_INT64, 1, &one, ACL_FORMAT_ND);
  aclTensorDesc* descs[] = {desc, desc};
  aclDataBuffer* buffers[] = {aclCreateDataBuffer(at(total), 8), aclCreateDataBuffer(at(term), 8)};
  CHECK(aclopExecuteV2("Add", 2, descs, buffers, 1, descs, buffers, nullptr, at(stream)));
}

inline Word gate(Word stream) {
  aclrtEvent event;
  CHECK(aclrtCreateEventWithFlag(&event, ACL_EVENT_SYNC));
  CHECK(aclrtStreamWaitEvent(at(stream), event));
  return Word(event);
}

inline void open_gate(Word event) { CHECK(aclrtRecordEvent(at(event), at(new_stream()))); }

inline void fault(Word stream) {
  const Word event = gate(stream), address = zeroed(8);
  CHECK(aclrtMemsetAsync(at(address), 8, 0, 8, at(stream)));
  CHECK(aclrtFree(at(address)));
  open_gate(event);
}

inline aclError copy_two(Word first_to, Word first_from, Word second_to, Word second_from,
                         Word second_room, Word stream) {
  void *to[] = {at(first_to), at(second_to)}, *from[] = {at(first_from), at(second_from)};
  size_t rooms[] = {8, size_t(second_room)}, sizes[] = {8, 8}, index = 0, failed = 0;
  aclrtMemcpyBatchAttr attr{};
  const aclError status =
      stream < 0
          ? aclrtMemcpyBatch(to, rooms, from, sizes, 2, &attr, &index, 1, &failed)
          : aclrtMemcpyBatchAsync(to, rooms, from, sizes, 2, &attr, &index, 1, &failed, at(stream));
  expect(failed == (status ? 1 : SIZE_MAX), "failIndex");
  return status;
}

inline Word exchange_mode(Word wanted) {
  auto mode = aclmdlRICaptureMode(wanted);
  CHECK(aclmdlRICaptureThreadExchangeMode(&mode));
  return mode;
}

inline std::atomic<Word> notes;
inline void NOTE(void* digit) { notes = 10 * notes + Word(digit); }
inline void NOTE_ERROR_CODE(aclrtExceptionInfo* info) {
  notes += aclrtGetErrorCodeFromExceptionInfo(info);
}
inline Word noted() { return notes; }

}  // namespace helpers
