// The two phases of every aclnn operator. Generated entry points list the arguments.
#pragma once

#include "api.hpp"
#include "protocol.hpp"

namespace npumux {

// An executor's inputs, or its outputs.
struct Operands {
  std::vector<int64_t> addresses;
  std::vector<size_t> starts;  // Where each parameter's tensors begin: a list has several.
};

// The first phase: copies the arguments, and has the daemon check them.
class Preparation {
 public:
  explicit Preparation(const char* name) : spec_{INTERFACE_ACLNN, name, {}, {}, {}} {}

  // The entry point has checked that only what is optional is null.
  Preparation& input(const aclTensor* tensor);
  Preparation& input(const aclTensorList* tensors);
  Preparation& output(const aclTensor* tensor);
  Preparation& output(const aclTensorList* tensors);
  Preparation& inplace(const aclTensor* tensor);
  Preparation& scalar(const char* name, const aclScalar* scalar);
  Preparation& attribute(const char* name, const aclIntArray* values);
  Preparation& attribute(const char* name, const char* text);
  Preparation& attribute(const char* name, char* text) {
    return attribute(name, static_cast<const char*>(text));
  }
  Preparation& attribute(const char* name, const aclBoolArray* values);

  // These are for ATen's operators.
  Preparation& reshaped(const aclTensor* tensor);
  Preparation& length(const char* name, const aclTensorList* tensors);
  Preparation& refuse(const char* name, const aclTensor* tensor);
  Preparation& refuse(const char* name, const aclIntArray* values);
  Preparation& number(const aclScalar* scalar);
  Preparation& number(const aclScalarList* scalars);

  template <class Value>
  Preparation& number(Value value) {
    scalars_.add(value);
    return *this;
  }

  template <class Value>
  Preparation& attribute(const char* name, Value value) {
    spec_.attributes.push_back({name, Values::of(value)});
    return *this;
  }

  void finish(uint64_t* workspace_size, aclOpExecutor** executor);

 private:
  KernelSpec spec_;
  Operands inputs_;
  Operands outputs_;
  Values scalars_;
  std::vector<const aclTensor*> reshaped_;
  bool is_in_place_ = false;
};

// The second phase: queues the command, and frees the executor unless it is repeatable.
// If only the run can tell an output's shape, it waits, and gives the tensor that shape.
aclnnStatus execute(const char* function, void* workspace, uint64_t workspace_size,
                    aclOpExecutor* executor, aclrtStream stream);

}  // namespace npumux
