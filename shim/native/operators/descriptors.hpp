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

template <class Value>
void set_attribute(aclopAttr* attr, const char* name, const Value& value) {
  AttributeSets::get(attr)->values[name] = Values::of(value);
}

template <class Stored, class Item>
void set_list_attribute(aclopAttr* attr, const char* name, int count, const Item* items) {
  const std::vector<Item> list = copy_array(items, count, "values");
  if constexpr (std::is_pointer_v<Item>) {
    for (const Item item : list) require(item, "one of the values");
  }
  set_attribute(attr, name, std::vector<Stored>(list.begin(), list.end()));
}

}  // namespace npumux
