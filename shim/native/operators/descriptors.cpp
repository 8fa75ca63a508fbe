#include "operators/descriptors.hpp"

#include "protocol.hpp"

namespace npumux {
namespace {

// Zero if a size is unknown, or the product overflows.
size_t product(const std::vector<int64_t>& dims, size_t factor) {
  for (const int64_t size : dims) {
    if (size < 0 || __builtin_mul_overflow(factor, size, &factor)) return 0;
  }
  return factor;
}

template <class Value>
void set(aclopAttr* attr, const char* name, const Value& value) {
  AttributeSets::get(attr)->values[name] = Values::of(value);
}

template <class Stored, class Item>
void set_list(aclopAttr* attr, const char* name, int count, const Item* items) {
  const std::vector<Item> list = copy_array(items, count, "values");
  if constexpr (std::is_pointer_v<Item>) {
    for (const Item item : list) require(item, "one of the values");
  }
  set(attr, name, std::vector<Stored>(list.begin(), list.end()));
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

aclDataBuffer* api::aclCreateDataBuffer(void* data, size_t size) {
  return DataBuffers::add({data, size});
}

void api::aclDestroyDataBuffer(const aclDataBuffer* buffer) { DataBuffers::remove(buffer); }

void api::aclUpdateDataBuffer(aclDataBuffer* buffer, void* data, size_t size) {
  *DataBuffers::get(buffer) = {data, size};
}

void* api::aclGetDataBufferAddr(const aclDataBuffer* buffer) {
  return DataBuffers::get(buffer)->data;
}

size_t api::aclGetDataBufferSizeV2(const aclDataBuffer* buffer) {
  return DataBuffers::get(buffer)->size;
}

uint32_t api::aclGetDataBufferSize(const aclDataBuffer* buffer) {
  return static_cast<uint32_t>(DataBuffers::get(buffer)->size);
}

size_t api::aclDataTypeSize(aclDataType dataType) { return element_size(dataType); }

aclTensorDesc* api::aclCreateTensorDesc(aclDataType dataType, int numDims, const int64_t dims[],
                                        aclFormat format) {
  return TensorDescs::add({dataType, format, copy_array(dims, numDims, "dims")});
}

void api::aclDestroyTensorDesc(const aclTensorDesc* desc) {
  if (desc != nullptr) TensorDescs::remove(desc);
}

aclDataType api::aclGetTensorDescType(const aclTensorDesc* desc) {
  return TensorDescs::get(desc)->dtype;
}

aclFormat api::aclGetTensorDescFormat(const aclTensorDesc* desc) {
  return TensorDescs::get(desc)->format;
}

size_t api::aclGetTensorDescSize(const aclTensorDesc* desc) {
  const auto found = TensorDescs::get(desc);
  return product(found->dims, element_size(found->dtype));
}

size_t api::aclGetTensorDescElementCount(const aclTensorDesc* desc) {
  return product(TensorDescs::get(desc)->dims, 1);
}

size_t api::aclGetTensorDescNumDims(const aclTensorDesc* desc) {
  return TensorDescs::get(desc)->dims.size();
}

int64_t api::aclGetTensorDescDim(const aclTensorDesc* desc, size_t index) {
  const auto found = TensorDescs::get(desc);
  if (index >= found->dims.size()) {
    fail(ACL_ERROR_INVALID_PARAM, "index is ", index, ", but there are ", found->dims.size(),
         " dims");
  }
  return found->dims[index];
}

void api::aclGetTensorDescDimV2(const aclTensorDesc* desc, size_t index, int64_t* dimSize) {
  *dimSize = api::aclGetTensorDescDim(desc, index);
}

void api::aclSetTensorDescName(aclTensorDesc* desc, const char* name) {
  TensorDescs::get(desc)->name = name;
}

const char* api::aclGetTensorDescName(aclTensorDesc* desc) {
  return TensorDescs::get(desc)->name.c_str();
}

void api::aclSetTensorFormat(aclTensorDesc* desc, aclFormat format) {
  TensorDescs::get(desc)->storage_format = format;
}

void api::aclSetTensorShape(aclTensorDesc* desc, int numDims, const int64_t dims[]) {
  TensorDescs::get(desc)->storage_dims = copy_array(dims, numDims, "dims");
}

void api::aclSetTensorStorageFormat(aclTensorDesc* desc, aclFormat format) {
  api::aclSetTensorFormat(desc, format);
}

void api::aclSetTensorStorageShape(aclTensorDesc* desc, int numDims, const int64_t dims[]) {
  api::aclSetTensorShape(desc, numDims, dims);
}

void api::aclSetTensorConst(aclTensorDesc* desc, void* dataBuffer, size_t length) {
  if (length == 0) fail(ACL_ERROR_INVALID_PARAM, "length is 0");
  TensorDescs::get(desc)->constant = host_constant(dataBuffer, length);
}

void api::aclSetTensorPlaceMent(aclTensorDesc* desc, aclMemType memType) {
  TensorDescs::get(desc)->is_on_host = memType != ACL_MEMTYPE_DEVICE;
}

void api::aclSetTensorOriginFormat(aclTensorDesc* desc, aclFormat format) {
  TensorDescs::get(desc)->format = format;
}

void api::aclSetTensorOriginShape(aclTensorDesc* desc, int numDims, const int64_t dims[]) {
  TensorDescs::get(desc)->dims = copy_array(dims, numDims, "dims");
}

aclopAttr* api::aclopCreateAttr() { return AttributeSets::add({}); }

void api::aclopDestroyAttr(const aclopAttr* attr) {
  if (attr != nullptr) AttributeSets::remove(attr);
}

void api::aclopSetAttrBool(aclopAttr* attr, const char* name, uint8_t value) {
  set(attr, name, value != 0);
}

void api::aclopSetAttrInt(aclopAttr* attr, const char* name, int64_t value) {
  set(attr, name, value);
}

void api::aclopSetAttrFloat(aclopAttr* attr, const char* name, float value) {
  set(attr, name, value);
}

void api::aclopSetAttrString(aclopAttr* attr, const char* name, const char* value) {
  set(attr, name, std::string(value));
}

void api::aclopSetAttrDataType(aclopAttr* attr, const char* name, aclDataType value) {
  set(attr, name, value);
}

void api::aclopSetAttrListBool(aclopAttr* attr, const char* name, int count,
                               const uint8_t values[]) {
  set_list<bool>(attr, name, count, values);
}

void api::aclopSetAttrListInt(aclopAttr* attr, const char* name, int count,
                              const int64_t values[]) {
  set_list<int64_t>(attr, name, count, values);
}

void api::aclopSetAttrListFloat(aclopAttr* attr, const char* name, int count,
                                const float values[]) {
  set_list<float>(attr, name, count, values);
}

void api::aclopSetAttrListString(aclopAttr* attr, const char* name, int count,
                                 const char* values[]) {
  set_list<std::string>(attr, name, count, values);
}

void api::aclopSetAttrListDataType(aclopAttr* attr, const char* name, int count,
                                   const aclDataType values[]) {
  set_list<int32_t>(attr, name, count, values);
}

void api::aclopSetAttrListListInt(aclopAttr* attr, const char* name, int count, const int lengths[],
                                  const int64_t* const values[]) {
  const auto sizes = copy_array(lengths, count, "numValues");
  const auto rows = copy_array(values, count, "values");
  std::vector<std::vector<int64_t>> lists;
  for (size_t row = 0; row < rows.size(); ++row) {
    lists.push_back(copy_array(rows[row], sizes[row], "a list of values"));
  }
  set(attr, name, lists);
}

}  // namespace npumux
