/* Runs two rows of ones through a model with batch gears, and then through one with open shapes. */
#include "acl/ops/acl_dvpp.h"
#include "check.h"

static void add_buffer(aclmdlDataset* dataset, size_t size, const void* content) {
  void* data = NULL;
  if (size) CHECK(acldvppMalloc(&data, size));
  if (content) CHECK(aclrtMemcpy(data, size, content, size, ACL_MEMCPY_HOST_TO_DEVICE));
  CHECK(aclmdlAddDatasetBuffer(dataset, aclCreateDataBuffer(data, size)));
}

static void destroy(aclmdlDataset* dataset) {
  for (size_t index = 0; index < aclmdlGetDatasetNumBuffers(dataset); ++index) {
    aclDataBuffer* buffer = aclmdlGetDatasetBuffer(dataset, index);
    CHECK(aclrtFree(aclGetDataBufferAddr(buffer)));
    CHECK(aclDestroyDataBuffer(buffer));
  }
  CHECK(aclmdlDestroyDataset(dataset));
}

static void run(const char* path) {
  const float ones[8] = {1, 1, 1, 1, 1, 1, 1, 1};
  const int64_t dims[] = {2, 4};
  float y[6];
  uint32_t id;
  size_t gear;
  aclmdlDesc* desc = aclmdlCreateDesc();
  aclmdlDataset *inputs = aclmdlCreateDataset(), *outputs = aclmdlCreateDataset();
  CHECK(aclmdlLoadFromFile(path, &id));
  CHECK(aclmdlGetDesc(desc, id));
  add_buffer(inputs, sizeof ones, ones);
  if (aclmdlGetInputIndexByName(desc, ACL_DYNAMIC_TENSOR_NAME, &gear) == ACL_SUCCESS) {
    add_buffer(inputs, aclmdlGetInputSizeByIndex(desc, gear), NULL);
    CHECK(aclmdlSetDynamicBatchSize(id, inputs, gear, 2));
  } else {
    aclTensorDesc* shape = aclCreateTensorDesc(ACL_FLOAT, 2, dims, ACL_FORMAT_ND);
    CHECK(aclmdlSetDatasetTensorDesc(inputs, shape, 0));
    aclDestroyTensorDesc(shape);
  }
  for (size_t index = 0; index < aclmdlGetNumOutputs(desc); ++index) {
    add_buffer(outputs, aclmdlGetOutputSizeByIndex(desc, index), NULL);
  }
  CHECK(aclmdlExecute(id, inputs, outputs));
  CHECK(aclmdlExecuteAsync(id, inputs, outputs, NULL));
  CHECK(aclrtSynchronizeStream(NULL));

  const aclTensorDesc* shape = aclmdlGetDatasetTensorDesc(outputs, 0);
  const void* result = aclGetDataBufferAddr(aclmdlGetDatasetBuffer(outputs, 0));
  CHECK(aclrtMemcpy(y, sizeof y, result, aclGetTensorDescSize(shape), ACL_MEMCPY_DEVICE_TO_HOST));
  printf("%ldx%ld:", (long)aclGetTensorDescDim(shape, 0), (long)aclGetTensorDescDim(shape, 1));
  for (int index = 0; index < 6; ++index) printf(" %g", y[index]);
  puts("");
  destroy(inputs);
  destroy(outputs);
  CHECK(aclmdlUnload(id));
  CHECK(aclmdlDestroyDesc(desc));
}

int main(int count, char** paths) {
  CHECK(aclInit(NULL));
  CHECK(aclrtSetDevice(0));
  for (int index = 1; index < count; ++index) run(paths[index]);
  CHECK(aclFinalize());
}
