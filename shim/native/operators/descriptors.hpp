// What an aclop call is made of: tensor descriptors, data buffers and attributes.
#pragma once

#include <map>
#include <optional>

#include "api.hpp"
#include "base/registry.hpp"

namespace npumux {

struct TensorDesc {
  static constexpr const char* KIND = "tensor descriptor";
  aclDataType dtype;
  aclFormat format;
  std::vector<int64_t> dims;
  aclFormat storage_format = ACL_FORMAT_UNDEFINED;
  std::vector<int64_t> storage_dims{};
  std::string name{};
  bool is_on_host = false;
  std::optional<Bytes> constant{};
};

struct DataBuffer {
  static constexpr const char* KIND = "data buffer";
  void* data;
  size_t size;
};

struct Attributes {
  static constexpr const char* KIND = "set of attributes";
  std::map<std::string, Values> values;
};

// Copies an input that is in host memory.
Bytes host_constant(const void* data, size_t size);

using TensorDescs = Registry<aclTensorDesc, TensorDesc>;
using DataBuffers = Registry<aclDataBuffer, DataBuffer>;
using AttributeSets = Registry<aclopAttr, Attributes>;

}  // namespace npumux
