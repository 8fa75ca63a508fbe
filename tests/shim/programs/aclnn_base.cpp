// The objects of an aclnn call, and executors that are used again.
#include <vector>

#include "aclnnop/aclnn_mul.h"
#include "check.h"

#define EXPECT(condition) CHECK(!(condition))

using Numbers = std::vector<int64_t>;

static void* upload(const Numbers& values) {
  void* address;
  const size_t size = values.size() * 8;
  CHECK(aclrtMalloc(&address, size, ACL_MEM_MALLOC_HUGE_FIRST));
  CHECK(aclrtMemcpy(address, size, values.data(), size, ACL_MEMCPY_HOST_TO_DEVICE));
  return address;
}

static Numbers download(void* address, size_t count) {
  Numbers values(count);
  CHECK(aclrtSynchronizeStream(nullptr));
  CHECK(aclrtMemcpy(values.data(), count * 8, address, count * 8, ACL_MEMCPY_DEVICE_TO_HOST));
  return values;
}

static aclTensor* view(void* data, Numbers dims, Numbers strides = {}, int64_t offset = 0) {
  const int64_t storage = 6;
  return aclCreateTensor(dims.data(), dims.size(), ACL_INT64,
                         strides.empty() ? nullptr : strides.data(), offset, ACL_FORMAT_ND,
                         &storage, 1, data);
}

static Numbers ask(decltype(aclGetViewShape) getter, const aclTensor* tensor) {
  int64_t* items;
  uint64_t count;
  CHECK(getter(tensor, &items, &count));
  const Numbers values(items, items + count);
  delete[] items;
  return values;
}

static void a_tensor_tells_what_it_was_given() {
  aclTensor* tensor = view(nullptr, {2, 3}, {}, 4);
  EXPECT(ask(aclGetViewShape, tensor) == Numbers({2, 3}));
  EXPECT(ask(aclGetViewStrides, tensor) == Numbers({3, 1}));
  EXPECT(ask(aclGetStorageShape, tensor) == Numbers({6}));
  int64_t offset;
  aclDataType dtype;
  CHECK(aclGetViewOffset(tensor, &offset));
  CHECK(aclGetDataType(tensor, &dtype));
  EXPECT(offset == 4 && dtype == ACL_INT64);
  EXPECT(view(nullptr, {1}, {}, -1) == nullptr);
  CHECK(aclDestroyTensor(tensor));
  CHECK(aclDestroyTensor(nullptr));
  EXPECT(aclGetViewOffset(tensor, &offset) == 161002);
  EXPECT(aclGetViewOffset(nullptr, &offset) == 161001);
}

static void a_list_owns_its_members() {
  const aclTensor* tensors[] = {view(nullptr, {1}), view(nullptr, {2})};
  aclTensorList* list = aclCreateTensorList(tensors, 2);
  const bool flags[] = {true, false, true};
  aclBoolArray* array = aclCreateBoolArray(flags, 3);
  uint64_t members, items;
  CHECK(aclGetTensorListSize(list, &members));
  CHECK(aclGetBoolArraySize(array, &items));
  EXPECT(members == 2 && items == 3);
  EXPECT(aclDestroyIntArray(reinterpret_cast<aclIntArray*>(array)) == 161002);
  CHECK(aclDestroyBoolArray(array));
  CHECK(aclDestroyTensorList(list));
  EXPECT(aclDestroyTensor(tensors[1]) == 161002);
}

static void a_launch_frees_its_executor_unless_that_is_repeatable() {
  void *first = upload({1, 2, 3, 4, 5, 6}), *second = upload({0, 10, 0, 20, 0, 30});
  void *result = upload({0, 0, 0}), *other_result = upload({0, 0, 0});
  aclTensor *odd = view(first, {3}, {2}, 1), *front = view(first, {3}), *out = view(result, {3});
  uint64_t size;
  aclOpExecutor* executor;
  CHECK(aclnnMulGetWorkspaceSize(odd, front, out, &size, &executor));
  CHECK(aclnnMul(nullptr, size, executor, nullptr));
  EXPECT(aclnnMul(nullptr, size, executor, nullptr) == 161002);
  EXPECT(download(result, 3) == Numbers({2, 8, 18}));

  CHECK(aclnnMulGetWorkspaceSize(odd, front, out, &size, &executor));
  CHECK(aclSetAclOpExecutorRepeatable(executor));
  EXPECT(aclnnMul(nullptr, 8, executor, nullptr) == 161001);
  CHECK(aclSetInputTensorAddr(executor, 0, odd, second));
  CHECK(aclnnMul(nullptr, size, executor, nullptr));
  CHECK(aclSetTensorAddr(executor, 2, out, other_result));
  CHECK(AclSetInputTensorAddr(executor, 1, front, result));
  EXPECT(aclSetOutputTensorAddr(executor, 1, out, result) == 161002);
  CHECK(aclnnMul(nullptr, size, executor, nullptr));
  CHECK(aclDestroyAclOpExecutor(executor));
  EXPECT(download(result, 3) == Numbers({10, 40, 90}));
  EXPECT(download(other_result, 3) == Numbers({100, 800, 2700}));
}

int main() {
  CHECK(aclrtSetDevice(0));
  CHECK(aclnnInit(nullptr));
  a_tensor_tells_what_it_was_given();
  a_list_owns_its_members();
  a_launch_frees_its_executor_unless_that_is_repeatable();
  CHECK(aclnnFinalize());
  puts("all is as the vendor says");
}
