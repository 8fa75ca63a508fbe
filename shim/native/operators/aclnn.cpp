#include "operators/aclnn.hpp"

#include <algorithm>

#include "base/boundary.hpp"
#include "memory/memory.hpp"
#include "operators/aclnn_objects.hpp"
#include "tenant/launch.hpp"
#include "tenant/process.hpp"

namespace npumux {
namespace {

struct Executor {
  static constexpr const char* KIND = "executor (a launch frees it, unless it is repeatable)";
  std::string name;
  std::shared_ptr<const Kernel> kernel;
  Operands inputs;
  Operands outputs;
  Bytes scalars;
  bool is_in_place;  // Its output is its first input, whichever of them is bound anew.
  std::vector<const aclTensor*> reshaped;
  bool is_repeatable = false;
};

using Executors = Registry<aclOpExecutor, Executor>;

Operands& outputs_of(Executor& executor) {
  return executor.is_in_place ? executor.inputs : executor.outputs;
}

void add(const std::vector<const aclTensor*>& handles, std::vector<TensorSpec>& specs,
         Operands& operands) {
  operands.starts.push_back(operands.addresses.size());
  for (const aclTensor* handle : handles) {
    const auto tensor = handle ? Tensors::get(handle) : nullptr;
    specs.push_back(tensor ? tensor->spec : TensorSpec{ACL_DT_UNDEFINED});
    operands.addresses.push_back(tensor ? tensor->address() : 0);
  }
}

std::vector<const aclTensor*> members(const aclTensorList* list) {
  std::vector<const aclTensor*> items = TensorLists::get(list)->items;
  if (items.size() > OPERANDS) {
    fail(ACL_ERROR_INVALID_PARAM, "a list has at most ", OPERANDS, " tensors, not ", items.size());
  }
  for (const aclTensor* item : items) require(item, "a tensor of the list");
  return items;
}

template <class Item>
Item& at(std::vector<Item>& items, size_t index) {
  if (index >= items.size()) {
    fail(ACL_ERROR_INVALID_PARAM, "the index is ", index, ", but there are ", items.size());
  }
  return items[index];
}

void rebind(Operands& operands, size_t index, const aclTensor* handle, void* data) {
  int64_t& address = at(operands.addresses, index);
  const auto tensor = Tensors::get(handle);
  tensor->data = data;
  address = tensor->address();
}

void rebind(Operands& operands, size_t parameter, size_t member, aclTensorList* list, void* data) {
  const aclTensor* tensor = at(TensorLists::get(list)->items, member);
  rebind(operands, at(operands.starts, parameter) + member, tensor, data);
}

// The engine notes each one's rank and dims.
using ShapeNote = std::array<int64_t, 1 + TENSOR_RANK>;

void launch_and_reshape(Tenant& self, const Executor& executor, std::vector<int64_t> addresses,
                        aclrtStream stream) {
  DeviceBlock notes(self, executor.reshaped.size() * sizeof(ShapeNote));
  notes.use_on(self.target(stream).stream);
  addresses.push_back(notes.address());
  launch(self, *executor.kernel, addresses, executor.scalars, stream);
  api::aclrtSynchronizeStream(stream);
  const auto* note = reinterpret_cast<const ShapeNote*>(notes.data());
  for (const aclTensor* handle : executor.reshaped) {
    const auto tensor = Tensors::get(handle);
    const int64_t rank = std::clamp<int64_t>(note->front(), 0, TENSOR_RANK);
    tensor->spec.dims.assign(note->begin() + 1, note->begin() + 1 + rank);
    tensor->spec.strides.clear();
    ++note;
  }
}

void launch_once(std::string_view name, aclOpExecutor* handle, bool lacks_workspace,
                 aclrtStream stream) {
  require(handle, "executor");
  const auto executor = Executors::get(handle);
  if (!executor->is_repeatable) Executors::remove(handle);
  if (lacks_workspace) throw NullError("workspace");
  const auto self = tenant();
  if (executor->name != name) {
    fail(ACL_ERROR_INVALID_PARAM, "the executor is from aclnn", executor->name, "GetWorkspaceSize");
  }
  std::vector<int64_t> addresses = executor->inputs.addresses;
  const std::vector<int64_t>& outputs = executor->outputs.addresses;
  addresses.insert(addresses.end(), outputs.begin(), outputs.end());
  if (executor->is_in_place) addresses.push_back(addresses.front());
  executor->reshaped.empty()
      ? launch(*self, *executor->kernel, addresses, executor->scalars, stream)
      : launch_and_reshape(*self, *executor, addresses, stream);
}

}  // namespace

Preparation& Preparation::input(const aclTensor* tensor) {
  add({tensor}, spec_.inputs, inputs_);
  return *this;
}

Preparation& Preparation::input(const aclTensorList* tensors) {
  add(members(tensors), spec_.inputs, inputs_);
  return *this;
}

Preparation& Preparation::output(const aclTensor* tensor) {
  add({tensor}, spec_.outputs, outputs_);
  return *this;
}

Preparation& Preparation::output(const aclTensorList* tensors) {
  add(members(tensors), spec_.outputs, outputs_);
  return *this;
}

Preparation& Preparation::inplace(const aclTensor* tensor) {
  is_in_place_ = true;
  spec_.outputs.push_back(Tensors::get(tensor)->spec);
  return input(tensor);
}

Preparation& Preparation::attribute(const char* name, const aclIntArray* values) {
  return values ? attribute(name, IntArrays::get(values)->items) : *this;
}

Preparation& Preparation::attribute(const char* name, const char* text) {
  return text ? attribute(name, std::string(text)) : *this;
}

Preparation& Preparation::attribute(const char* name, const aclBoolArray* values) {
  return values ? attribute(name, BoolArrays::get(values)->items) : *this;
}

Preparation& Preparation::scalar(const char* name, const aclScalar* scalar) {
  return scalar ? number(scalar).attribute(name, Scalars::get(scalar)->dtype) : *this;
}

Preparation& Preparation::reshaped(const aclTensor* tensor) {
  reshaped_.push_back(tensor);
  return output(tensor);
}

Preparation& Preparation::length(const char* name, const aclTensorList* tensors) {
  return attribute(name, TensorLists::get(tensors)->items.size());
}

Preparation& Preparation::refuse(const char* name, const aclTensor* tensor) {
  if (tensor == nullptr) return *this;
  const std::vector<int64_t> dims = Tensors::get(tensor)->spec.dims;
  if (std::count(dims.begin(), dims.end(), 0) > 0) return *this;
  fail(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "npumux does not support ", name);
}

Preparation& Preparation::refuse(const char* name, const aclIntArray* values) {
  if (values == nullptr || IntArrays::get(values)->items.empty()) return *this;
  fail(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "npumux does not support ", name);
}

Preparation& Preparation::number(const aclScalar* scalar) {
  if (scalar == nullptr) return number(msgpack::type::nil_t{});
  std::visit([this](auto value) { scalars_.add(value); }, Scalars::get(scalar)->value);
  return *this;
}

Preparation& Preparation::number(const aclScalarList* scalars) {
  Preparation list("");
  const auto found = ScalarLists::get(scalars);
  for (const aclScalar* each : found->items) list.number(each);
  return number(list.scalars_);
}

void Preparation::finish(uint64_t* workspace_size, aclOpExecutor** executor) {
  if (const auto count = static_cast<int64_t>(reshaped_.size())) {
    spec_.outputs.push_back({ACL_INT64, ACL_FORMAT_ND, {count, 1 + TENSOR_RANK}});
  }
  Bytes scalars = scalars_.sealed();
  if (scalars.data.size() > SCALAR_BYTES) {
    fail(ACL_ERROR_INVALID_PARAM, "the scalars take more than ", SCALAR_BYTES, " bytes");
  }
  *executor = Executors::add({spec_.name, tenant()->kernel(spec_), std::move(inputs_),
                              std::move(outputs_), std::move(scalars), is_in_place_, reshaped_});
  *workspace_size = 0;
}

aclnnStatus execute(const char* function, void* workspace, uint64_t workspace_size,
                    aclOpExecutor* executor, aclrtStream stream) {
  const std::string_view name = function + std::strlen("aclnn");
  return guarded(function, Codes::aclnn,
                 [&] { launch_once(name, executor, workspace_size > 0 && !workspace, stream); });
}

void api::aclSetAclOpExecutorRepeatable(aclOpExecutor* executor) {
  Executors::get(executor)->is_repeatable = true;
}

void api::aclDestroyAclOpExecutor(aclOpExecutor* executor) { Executors::remove(executor); }

void api::aclSetInputTensorAddr(aclOpExecutor* executor, size_t index, aclTensor* tensor,
                                void* addr) {
  rebind(Executors::get(executor)->inputs, index, tensor, addr);
}

void api::aclSetOutputTensorAddr(aclOpExecutor* executor, size_t index, aclTensor* tensor,
                                 void* addr) {
  rebind(outputs_of(*Executors::get(executor)), index, tensor, addr);
}

void api::aclSetTensorAddr(aclOpExecutor* executor, size_t index, aclTensor* tensor, void* addr) {
  const size_t inputs = Executors::get(executor)->inputs.addresses.size();
  index < inputs ? api::aclSetInputTensorAddr(executor, index, tensor, addr)
                 : api::aclSetOutputTensorAddr(executor, index - inputs, tensor, addr);
}

void api::aclSetDynamicInputTensorAddr(aclOpExecutor* executor, size_t parameter, size_t member,
                                       aclTensorList* tensors, void* addr) {
  rebind(Executors::get(executor)->inputs, parameter, member, tensors, addr);
}

void api::aclSetDynamicOutputTensorAddr(aclOpExecutor* executor, size_t parameter, size_t member,
                                        aclTensorList* tensors, void* addr) {
  rebind(Executors::get(executor)->outputs, parameter, member, tensors, addr);
}

void api::aclSetDynamicTensorAddr(aclOpExecutor* executor, size_t parameter, size_t member,
                                  aclTensorList* tensors, void* addr) {
  const size_t inputs = Executors::get(executor)->inputs.starts.size();
  parameter < inputs
      ? api::aclSetDynamicInputTensorAddr(executor, parameter, member, tensors, addr)
      : api::aclSetDynamicOutputTensorAddr(executor, parameter - inputs, member, tensors, addr);
}

}  // namespace npumux
