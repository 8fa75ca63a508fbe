// Captures `argv[2]` as a list of steps, optimises it, and writes its tasks to `argv[1]`.
#include "super_kernel/super_kernel.h"

#include <cstring>
#include <string>

#include "aclnnop/aclnn_add.h"
#include "aclnnop/aclnn_mul.h"
#include "check.h"

int main(int, char** argv) {
  aclrtStream main_stream, side;
  aclrtEvent event;
  void *device, *host;
  CHECK(aclrtSetDevice(0));
  CHECK(aclrtCreateStream(&main_stream));
  CHECK(aclrtCreateStream(&side));
  CHECK(aclrtCreateEventExWithFlag(&event, ACL_EVENT_SYNC));
  CHECK(aclrtMalloc(&device, 8, ACL_MEM_MALLOC_HUGE_FIRST));
  CHECK(aclrtMallocHost(&host, 8));
  CHECK(aclrtMemset(device, 8, 0, 8));
  int64_t one = 1, two = 2;
  aclTensor* x = aclCreateTensor(&one, 1, ACL_INT64, nullptr, 0, ACL_FORMAT_ND, &one, 1, device);
  aclScalar *by_one = aclCreateScalar(&one, ACL_INT64), *by_two = aclCreateScalar(&two, ACL_INT64);

  aclmdlRI model;
  aclrtStream stream = main_stream;
  aclskOption option{};
  option.optionType = aclskOptionType::DEBUG_SYNC_ALL;
  CHECK(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL));
  for (const char step : std::string(argv[2])) {
    uint64_t size;
    aclOpExecutor* executor;
    int status = 0;
    switch (step) {
      case '+':
        CHECK(aclnnInplaceAddsGetWorkspaceSize(x, by_one, by_one, &size, &executor));
        CHECK(aclnnInplaceAdds(nullptr, size, executor, stream));
        break;
      case '*':
        CHECK(aclnnInplaceMulsGetWorkspaceSize(x, by_two, &size, &executor));
        CHECK(aclnnInplaceMuls(nullptr, size, executor, stream));
        break;
      case 'c': CHECK(aclrtMemcpyAsync(host, 8, device, 8, ACL_MEMCPY_DEFAULT, stream)); break;
      case 'h': CHECK(aclrtLaunchHostFunc(stream, [](void*) {}, nullptr)); break;
      case '/':
        CHECK(aclrtRecordEvent(event, stream));
        stream = stream == side ? main_stream : side;
        CHECK(aclrtStreamWaitEvent(stream, event));
        break;
      case 'd': option.debugSync.debugSyncAll = 1; break;
      case '(': status = aclskScopeBegin("scope", stream); break;
      case ')': status = aclskScopeEnd("scope", stream); break;
      case '[': status = aclskScopeBegin(nullptr, stream); break;
      case ']': status = aclskScopeEnd(nullptr, stream); break;
      case 'e': status = aclskScopeBegin("", stream); break;
      case 'l': status = aclskScopeBegin(std::string(256, 'x').c_str(), stream); break;
      case 'n':
        for (int name = 0; name <= 256 && !status; ++name) {
          status = aclskScopeBegin(std::to_string(name).c_str(), side);
          if (status) printf("%d: ", name);
        }
    }
    if (status) puts(aclGetRecentErrMsg());
  }
  CHECK(aclmdlRICaptureEnd(stream, &model));
  aclskOptions options{&option, 1};
  if (aclskOptimize(model, &options)) puts(aclGetRecentErrMsg());
  CHECK(aclmdlRIDebugJsonPrint(model, argv[1], 0));

  for (int turn = 0; turn < 2; ++turn) CHECK(aclmdlRIExecuteAsync(model, stream));
  CHECK(aclrtSynchronizeStream(stream));
  int64_t result;
  CHECK(aclrtMemcpy(&result, 8, device, 8, ACL_MEMCPY_DEVICE_TO_HOST));
  printf("%ld\n", result);
  CHECK(aclrtFree(device));
  CHECK(aclmdlRIExecuteAsync(model, stream));
  printf("%d\n", aclrtSynchronizeStream(stream));
}
