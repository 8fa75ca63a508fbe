// What an aclnn call is made of: tensors, scalars, and arrays and lists of them.
#pragma once

#include <array>

#include "api.hpp"
#include "base/registry.hpp"
#include "protocol.hpp"

namespace npumux {

struct Tensor {
  static constexpr const char* KIND = "tensor";
  TensorSpec spec;
  std::vector<int64_t> storage_dims;
  int64_t offset;  // In elements.
  void* data;

  int64_t address() const;  // Of the view's first element.
};

struct Scalar {
  static constexpr const char* KIND = "scalar";
  aclDataType dtype;
  std::variant<bool, int64_t, uint64_t, double, std::array<double, 2>> value;  // Or a complex one.
};

template <class Item>
struct Array {
  static constexpr const char* KIND = "array or list of this type";
  std::vector<Item> items;
};

using Tensors = Registry<aclTensor, Tensor>;
using Scalars = Registry<aclScalar, Scalar>;
using IntArrays = Registry<aclIntArray, Array<int64_t>>;
using FloatArrays = Registry<aclFloatArray, Array<float>>;
using BoolArrays = Registry<aclBoolArray, Array<bool>>;
using TensorLists = Registry<aclTensorList, Array<const aclTensor*>>;
using ScalarLists = Registry<aclScalarList, Array<const aclScalar*>>;

}  // namespace npumux
