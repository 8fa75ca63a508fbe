#include "operators/aclnn.hpp"

#include <algorithm>

#include "base/boundary.hpp"
#include "checking/reports.hpp"
#include "operators/aclnn_objects.hpp"
#include "operators/resizing.hpp"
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
  std::vector<const aclTensor*> resized;
  uint64_t workspace_bytes;
  bool is_repeatable = false;
};

// The memory that a program gives to the second phase. No engine uses it.
struct Workspace {
  void* data;
  uint64_t size;
};

using Executors = Registry<aclOpExecutor, Executor>;

// An in-place operator has no outputs of its own, so its inputs answer for them.
Operands& outputs_of(Executor& executor) {
  return executor.outputs.starts.empty() ? executor.inputs : executor.outputs;
}

// Adds the tensors of one parameter, and returns their number.
size_t add(const std::vector<const aclTensor*>& handles, std::vector<TensorSpec>& specs,
           Operands& operands) {
  operands.starts.push_back(operands.addresses.size());
  for (const aclTensor* handle : handles) {
    const auto tensor = handle ? Tensors::get(handle) : nullptr;
    specs.push_back(tensor ? tensor->spec : TensorSpec{ACL_DT_UNDEFINED});
    operands.addresses.push_back(tensor ? tensor->address() : 0);
  }
  return handles.size();
}

void add(const aclScalar* scalar, Values& values) {
  if (scalar == nullptr) {
    values.add(std::optional<int>{});
  } else if (const auto found = Scalars::get(scalar);
             const auto* parts = std::get_if<std::array<double, 2>>(&found->value)) {
    values.add(std::vector(parts->begin(), parts->end()));  // An array would go as its bytes.
  } else {
    std::visit([&](auto value) { values.add(value); }, found->value);
  }
}

std::vector<const aclTensor*> members(const aclTensorList* list) {
  if (list == nullptr) return {};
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

void launch_and_resize(Tenant& self, const Executor& executor,
                       const std::vector<int64_t>& addresses, aclrtStream stream) {
  const auto shapes =
      launch_for_shapes(self, *executor.kernel, addresses, executor.scalars, stream);
  for (size_t index = 0; index < executor.resized.size(); ++index) {
    if (!shapes.at(index)) continue;
    const auto tensor = Tensors::get(executor.resized[index]);
    tensor->spec.dims = *shapes[index];
    tensor->spec.strides.clear();
  }
}

// Says what is wrong with a workspace, or nothing if the chip could use it.
std::string flaw_of(Tenant& self, const Workspace& given, uint64_t needed) {
  if (given.data == nullptr) return "was given a null pointer";
  if (given.size < needed) return join("was given ", given.size);
  return self.look([&](Mirror& mirror) -> std::string {
    const int64_t address = as_number(given.data);
    try {
      const size_t room = mirror.room(mirror.block(address, 0, "the workspace"), address, needed);
      return room < needed ? join("was given an allocation that ends after ", room) : "";
    } catch (const Error&) {
      return "was given a pointer to host memory, or to memory that has been freed";
    }
  });
}

// Returns whether the launch would write to the workspace. After a finding, a checked program runs
// on without it. A strict one is refused.
bool check_workspace(Tenant& self, const Executor& executor, const Workspace& given) {
  if (executor.workspace_bytes == 0) {
    if (given.size > 0) require(given.data, "workspace");
    return false;
  }
  const std::string flaw = flaw_of(self, given, executor.workspace_bytes);
  if (flaw.empty()) return true;
  const std::string name = join("aclnn", executor.name);
  const std::string message =
      join(name, " needs a workspace of ", executor.workspace_bytes, " bytes, but ", flaw);
  complain(self, "workspace", name, message,
           join("Allocate the size that ", name, "GetWorkspaceSize gives with aclrtMalloc, ",
                "and pass both the pointer and that size"));
  if (!self.is_strict()) return false;
  require(given.data, "workspace");
  fail(ACL_ERROR_INVALID_PARAM, message);
}

void launch_once(std::string_view name, aclOpExecutor* handle, const Workspace& workspace,
                 aclrtStream stream) {
  require(handle, "executor");
  const auto executor = Executors::get(handle);
  if (!executor->is_repeatable) Executors::remove(handle);
  const auto self = tenant();
  const bool uses_workspace = check_workspace(*self, *executor, workspace);
  if (executor->name != name) {
    fail(ACL_ERROR_INVALID_PARAM, "the executor is from aclnn", executor->name, "GetWorkspaceSize");
  }
  std::vector<int64_t> addresses = executor->inputs.addresses;
  const std::vector<int64_t>& outputs = executor->outputs.addresses;
  addresses.insert(addresses.end(), outputs.begin(), outputs.end());
  // The checker looks for races on the workspace too, so its address follows the operands'.
  if (uses_workspace && self->is_checked()) addresses.push_back(as_number(workspace.data));
  executor->resized.empty() ? launch(*self, *executor->kernel, addresses, executor->scalars, stream)
                            : launch_and_resize(*self, *executor, addresses, stream);
}

}  // namespace

template <class Value>
Preparation& Preparation::with_scalar(const Value& value) {
  scalars_.add(value);
  return *this;
}

template <class Value>
Preparation& Preparation::with_attribute(const char* name, const Value& value) {
  spec_.attributes.push_back({name, Values::of(value)});
  return *this;
}

Preparation& Preparation::input(const char*, const aclTensor* tensor) {
  add({tensor}, spec_.inputs, inputs_);
  return *this;
}

Preparation& Preparation::input(const char* name, const aclTensorList* tensors) {
  return with_attribute(name, add(members(tensors), spec_.inputs, inputs_));
}

Preparation& Preparation::output(const char*, const aclTensor* tensor) {
  add({tensor}, spec_.outputs, outputs_);
  return *this;
}

Preparation& Preparation::output(const char* name, const aclTensorList* tensors) {
  return with_attribute(name, add(members(tensors), spec_.outputs, outputs_));
}

Preparation& Preparation::resized(const char* name, const aclTensor* tensor) {
  resized_.push_back(tensor);
  return output(name, tensor);
}

// The value is sent with each launch, but its dtype is part of the kernel.
Preparation& Preparation::scalar(const char* name, const aclScalar* value) {
  add(value, scalars_);
  if (value == nullptr) return *this;
  const auto found = Scalars::get(value);
  // The chip refuses a negative power of integers in this phase, so the kernel needs that sign.
  const auto* integer = std::get_if<int64_t>(&found->value);
  if (integer && *integer < 0 && std::string_view(name) == "exponent") {
    attribute("negative exponent", true);
  }
  return attribute(name, found->dtype);
}

Preparation& Preparation::scalar(const char*, const aclScalarList* values) {
  Values list;
  const auto found = ScalarLists::get(values);
  for (const aclScalar* each : found->items) add(each, list);
  return with_scalar(list);
}

Preparation& Preparation::scalar(const char*, int64_t value) { return with_scalar(value); }
Preparation& Preparation::scalar(const char*, uint64_t value) { return with_scalar(value); }
Preparation& Preparation::scalar(const char*, double value) { return with_scalar(value); }

Preparation& Preparation::attribute(const char* name, const aclIntArray* values) {
  return values ? with_attribute(name, IntArrays::get(values)->items) : *this;
}

Preparation& Preparation::attribute(const char* name, const aclBoolArray* values) {
  return values ? with_attribute(name, BoolArrays::get(values)->items) : *this;
}

Preparation& Preparation::attribute(const char* name, const char* text) {
  return text ? with_attribute(name, std::string(text)) : *this;
}

Preparation& Preparation::attribute(const char* name, bool value) {
  return with_attribute(name, value);
}

Preparation& Preparation::attribute(const char* name, int value) {
  return with_attribute(name, value);
}

Preparation& Preparation::attribute(const char* name, int64_t value) {
  return with_attribute(name, value);
}

Preparation& Preparation::attribute(const char* name, uint64_t value) {
  return with_attribute(name, value);
}

Preparation& Preparation::attribute(const char* name, double value) {
  return with_attribute(name, value);
}

void Preparation::finish(uint64_t* workspace_size, aclOpExecutor** executor) {
  if (const auto count = static_cast<int64_t>(resized_.size())) {
    spec_.outputs.push_back({ACL_INT64, ACL_FORMAT_ND, {count, 1 + TENSOR_RANK}});
  }
  Bytes scalars = scalars_.sealed();
  if (scalars.data.size() > SCALAR_BYTES) {
    fail(ACL_ERROR_INVALID_PARAM, "the scalars take more than ", SCALAR_BYTES, " bytes");
  }
  const auto self = tenant();
  const auto kernel = self->kernel(spec_);
  // The kernel's one fact is the workspace that the chip would need. Other programs are spared it.
  const bool asks = self->is_checked() || self->is_strict();
  const auto needed = static_cast<uint64_t>(asks ? kernel->facts.at(0) : 0);
  *executor = Executors::add({spec_.name, kernel, std::move(inputs_), std::move(outputs_),
                              std::move(scalars), resized_, needed});
  *workspace_size = needed;
}

aclnnStatus execute(const char* function, void* workspace, uint64_t workspace_size,
                    aclOpExecutor* executor, aclrtStream stream) {
  const std::string_view name = function + std::strlen("aclnn");
  return guarded(function, Codes::aclnn,
                 [&] { launch_once(name, executor, {workspace, workspace_size}, stream); });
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
