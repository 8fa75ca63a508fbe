// The two phases of every aclnn operator. Generated entry points list the arguments.
#pragma once

#include "api.hpp"
#include "protocol.hpp"

namespace npumux {

// The device addresses of an executor's inputs, or of its outputs.
struct Operands {
  std::vector<int64_t> addresses;
  std::vector<size_t> starts;  // Where each parameter's tensors begin: a list has several.
};

// The first phase: copies the arguments, and has the daemon check them.
class Preparation {
 public:
  explicit Preparation(const char* name) : spec_{INTERFACE_ACLNN, name, {}, {}, {}} {}

  // There is a method for each class of parameter in an operator's signature. The entry point has
  // checked that only what is optional is null.
  Preparation& input(const char* name, const aclTensor* tensor);
  Preparation& input(const char* name, const aclTensorList* tensors);
  Preparation& output(const char* name, const aclTensor* tensor);
  Preparation& output(const char* name, const aclTensorList* tensors);
  Preparation& resized(const char* name, const aclTensor* tensor);

  Preparation& scalar(const char* name, const aclScalar* value);
  Preparation& scalar(const char* name, const aclScalarList* values);
  Preparation& scalar(const char* name, int64_t value);
  Preparation& scalar(const char* name, uint64_t value);
  Preparation& scalar(const char* name, double value);

  Preparation& attribute(const char* name, const aclIntArray* values);
  Preparation& attribute(const char* name, const aclBoolArray* values);
  Preparation& attribute(const char* name, const char* text);
  Preparation& attribute(const char* name, bool value);
  Preparation& attribute(const char* name, int value);
  Preparation& attribute(const char* name, int64_t value);
  Preparation& attribute(const char* name, uint64_t value);
  Preparation& attribute(const char* name, double value);

  void finish(uint64_t* workspace_size, aclOpExecutor** executor);

 private:
  template <class Value>
  Preparation& with_scalar(const Value& value);
  template <class Value>
  Preparation& with_attribute(const char* name, const Value& value);

  KernelSpec spec_;
  Operands inputs_;
  Operands outputs_;
  Values scalars_;
  std::vector<const aclTensor*> resized_;
};

// The second phase: queues the command, and frees the executor unless it is repeatable.
// If only the run can tell an output's shape, it waits, and gives the tensor that shape.
aclnnStatus execute(const char* function, void* workspace, uint64_t workspace_size,
                    aclOpExecutor* executor, aclrtStream stream);

}  // namespace npumux
