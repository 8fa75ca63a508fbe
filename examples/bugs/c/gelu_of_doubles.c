// The chip has no Gelu for float64.
#include "aclnnop/aclnn_gelu.h"
#include "prelude.h"

int main(int argc, char** argv) {
  const bool is_fixed = start(argc, argv);
  aclrtStream stream = new_stream();
  const aclDataType dtype = is_fixed ? ACL_FLOAT : ACL_DOUBLE;
  const int64_t dims[] = {16};
  aclTensor* x = aclCreateTensor(dims, 1, dtype, NULL, 0, ACL_FORMAT_ND, dims, 1, device_full(0));

  uint64_t size;
  aclOpExecutor* gelu;
  if (aclnnGeluGetWorkspaceSize(x, x, &size, &gelu) != ACL_SUCCESS) return 0;
  check(aclnnGelu(device_empty(size), size, gelu, stream));  // <- unsupported
  check(aclrtSynchronizeStream(stream));
}
