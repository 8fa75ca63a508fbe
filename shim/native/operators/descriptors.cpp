#include "operators/descriptors.hpp"

#include "protocol.hpp"

namespace npumux {
namespace {

// Multiplies the dims and the factor. The result is 0 if a dim is unknown, or on overflow.
size_t product(const std::vector<int64_t>& dims, size_t factor) {
  for (const int64_t size : dims) {
    if (size < 0 || __builtin_mul_overflow(factor, size, &factor)) return 0;
  }
  return factor;
}

}  // namespace

Bytes host_constant(const void* data, size_t size) {
  if (size > CONSTANT_BYTES || as_number(data) >= DEVICE_ADDRESS_BASE) {
    fail(ACL_ERROR_INVALID_PARAM, "a host input must be in host memory, and have at most ",
         CONSTANT_BYTES, " bytes");
  }
  const auto* first = static_cast<const char*>(data);
  return {{first, first + size}};
}

size_t api::aclGetTensorDescSize(const aclTensorDesc* desc) {
  const auto found = TensorDescs::get(desc);
  return product(found->dims, element_size(found->dtype));
}

size_t api::aclGetTensorDescElementCount(const aclTensorDesc* desc) {
  return product(TensorDescs::get(desc)->dims, 1);
}

int64_t api::aclGetTensorDescDim(const aclTensorDesc* desc, size_t index) {
  const auto found = TensorDescs::get(desc);
  if (index >= found->dims.size()) {
    fail(ACL_ERROR_INVALID_PARAM, "index is ", index, ", but there are ", found->dims.size(),
         " dims");
  }
  return found->dims[index];
}

void api::aclSetTensorConst(aclTensorDesc* desc, void* dataBuffer, size_t length) {
  if (length == 0) fail(ACL_ERROR_INVALID_PARAM, "length is 0");
  TensorDescs::get(desc)->constant = host_constant(dataBuffer, length);
}

void api::aclopSetAttrListListInt(aclopAttr* attr, const char* name, int count, const int lengths[],
                                  const int64_t* const values[]) {
  const auto sizes = copy_array(lengths, count, "numValues");
  const auto rows = copy_array(values, count, "values");
  std::vector<std::vector<int64_t>> lists;
  for (size_t row = 0; row < rows.size(); ++row) {
    lists.push_back(copy_array(rows[row], sizes[row], "a list of values"));
  }
  set_attribute(attr, name, lists);
}

}  // namespace npumux
