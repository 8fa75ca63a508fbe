#include "operators/aclnn_objects.hpp"

namespace npumux {
namespace {

template <class Stored>
Stored load(const void* source) {
  Stored value;
  std::memcpy(&value, source, sizeof value);
  return value;
}

decltype(Scalar::value) read_scalar(const void* value, aclDataType dtype) {
  switch (dtype) {
    case ACL_BOOL: return load<uint8_t>(value) != 0;
    case ACL_UINT8: return int64_t{load<uint8_t>(value)};
    case ACL_INT8: return int64_t{load<int8_t>(value)};
    case ACL_UINT16: return int64_t{load<uint16_t>(value)};
    case ACL_INT16: return int64_t{load<int16_t>(value)};
    case ACL_UINT32: return int64_t{load<uint32_t>(value)};
    case ACL_INT32: return int64_t{load<int32_t>(value)};
    case ACL_UINT64: return load<uint64_t>(value);
    case ACL_INT64: return load<int64_t>(value);
    case ACL_FLOAT16: return double{api::aclFloat16ToFloat(load<aclFloat16>(value))};
    case ACL_FLOAT: return double{load<float>(value)};
    case ACL_DOUBLE: return load<double>(value);
    case ACL_COMPLEX128: return load<std::array<double, 2>>(value);
    case ACL_COMPLEX64: {
      const auto parts = load<std::array<float, 2>>(value);
      return std::array<double, 2>{parts[0], parts[1]};
    }
    case ACL_BF16: {
      const uint32_t widened = uint32_t{load<uint16_t>(value)} << 16;
      return double{load<float>(&widened)};
    }
    default: fail(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "npumux has no scalars of aclDataType ", dtype);
  }
}

// The caller frees it with delete[].
void hand_out(const std::vector<int64_t>& values, int64_t** items, uint64_t* count) {
  *items = new int64_t[values.size()];
  *count = values.size();
  std::copy(values.begin(), values.end(), *items);
}

// A list owns its members. One that the program has destroyed already is passed over.
template <class Lists, class Members, class Handle>
void destroy_list(const Handle* list) {
  if (list == nullptr) return;
  const auto removed = Lists::remove(list);
  for (const auto* member : removed->items) Members::discard(member);
}

Tensor view(const int64_t* dims, uint64_t rank, aclDataType dtype, const int64_t* strides,
            int64_t offset, aclFormat format, const int64_t* storage_dims, uint64_t storage_rank,
            void* data) {
  if (offset < 0 || offset > TENSOR_BYTES) {
    fail(ACL_ERROR_INVALID_PARAM, "the offset, ", offset, ", is negative or beyond all memory");
  }
  return {{dtype, format, copy_array(dims, rank, "viewDims"),
           copy_array(strides, strides ? rank : 0, "stride")},
          copy_array(storage_dims, storage_dims ? storage_rank : 0, "storageDims"),
          offset,
          data};
}

}  // namespace

int64_t Tensor::address() const {
  size_t skipped = static_cast<size_t>(offset) * element_size(spec.dtype);
  if (spec.dtype == ACL_INT4) {
    if (offset % 2)
      fail(ACL_ERROR_INVALID_PARAM, "the offset of INT4 elements, ", offset, ", is odd");
    skipped = static_cast<size_t>(offset) / 2;
  }
  return static_cast<int64_t>(reinterpret_cast<uintptr_t>(data) + skipped);
}

aclTensor* api::aclCreateTensor(const int64_t* dims, uint64_t rank, aclDataType dtype,
                                const int64_t* strides, int64_t offset, aclFormat format,
                                const int64_t* storage, uint64_t storage_rank, void* data) {
  return Tensors::add(
      view(dims, rank, dtype, strides, offset, format, storage, storage_rank, data));
}

void api::aclInitTensor(aclTensor* tensor, const int64_t* dims, uint64_t rank, aclDataType dtype,
                        const int64_t* strides, int64_t offset, aclFormat format,
                        const int64_t* storage, uint64_t storage_rank, void* data) {
  *Tensors::get(tensor) =
      view(dims, rank, dtype, strides, offset, format, storage, storage_rank, data);
}

void api::aclGetViewShape(const aclTensor* tensor, int64_t** dims, uint64_t* rank) {
  hand_out(Tensors::get(tensor)->spec.dims, dims, rank);
}

void api::aclGetStorageShape(const aclTensor* tensor, int64_t** dims, uint64_t* rank) {
  hand_out(Tensors::get(tensor)->storage_dims, dims, rank);
}

void api::aclGetViewStrides(const aclTensor* tensor, int64_t** strides, uint64_t* rank) {
  TensorSpec spec = Tensors::get(tensor)->spec;
  if (spec.strides.empty()) {
    spec.strides.assign(spec.dims.size(), 1);
    for (size_t axis = spec.dims.size(); axis > 1; --axis) {
      __builtin_mul_overflow(spec.strides[axis - 1], spec.dims[axis - 1], &spec.strides[axis - 2]);
    }
  }
  hand_out(spec.strides, strides, rank);
}

// The result counts elements, once the last two axes are padded to whole tiles.
void api::aclnnCalculateMatmulWeightSizeV2(const aclIntArray* shape, aclDataType dtype,
                                           uint64_t* size) {
  std::vector<int64_t> dims = IntArrays::get(shape)->items;
  if (dims.size() < 2 || dims.size() > 6) {
    fail(ACL_ERROR_INVALID_PARAM, "a weight has 2 to 6 dimensions, not ", dims.size());
  }
  std::vector<int64_t> tile(dims.size() - 2, 1);
  tile.insert(tile.end(), {16, dtype == ACL_FLOAT16 || dtype == ACL_BF16 ? 16 : 32});
  int64_t count = 1;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] < 1 || dims[axis] > TENSOR_BYTES / count) {
      fail(ACL_ERROR_INVALID_PARAM, "a weight cannot have size ", dims[axis], " on axis ", axis);
    }
    count *= (dims[axis] + tile[axis] - 1) / tile[axis] * tile[axis];
  }
  *size = static_cast<uint64_t>(count);
}

aclScalar* api::aclCreateScalar(void* value, aclDataType dataType) {
  return Scalars::add({dataType, read_scalar(value, dataType)});
}

void api::aclDestroyTensorList(const aclTensorList* array) {
  destroy_list<TensorLists, Tensors>(array);
}

void api::aclDestroyScalarList(const aclScalarList* array) {
  destroy_list<ScalarLists, Scalars>(array);
}

}  // namespace npumux
