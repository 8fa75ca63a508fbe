// The aclop interface, which calls operators by name.
#include <sys/stat.h>

#include "base/boundary.hpp"
#include "memory/transfer.hpp"
#include "operators/descriptors.hpp"
#include "operators/resizing.hpp"
#include "tenant/launch.hpp"
#include "tenant/process.hpp"

namespace npumux {
namespace {

// The objects behind an array of descriptor or buffer handles.
template <class Objects, class Handle>
auto operands(const char* role, int count, const Handle* const handles[]) {
  if (count < 0 || count > OPERANDS) {
    fail(ACL_ERROR_INVALID_PARAM, "there are ", count, " ", role, "s, not from 0 to ", OPERANDS);
  }
  std::vector<decltype(Objects::get(nullptr))> found;
  found.reserve(static_cast<size_t>(count));
  for (int index = 0; index < count; ++index) {
    if (handles == nullptr || handles[index] == nullptr) {
      fail(ACL_ERROR_INVALID_PARAM, role, " ", index, " lacks its descriptor or its buffer");
    }
    found.push_back(Objects::get(handles[index]));
  }
  return found;
}

// torch_npu leaves the bytes of a private format, such as NC1HWC0, to the operators alone. So its
// tensors keep their elements in the original order, at the start of the larger storage.
TensorSpec spec_of(const TensorDesc& desc) {
  const bool is_relaid = desc.storage_format != ACL_FORMAT_UNDEFINED &&
                         desc.storage_format != desc.format && !has_torch_npu();
  return {desc.dtype,
          is_relaid ? desc.storage_format : desc.format,
          is_relaid && !desc.storage_dims.empty() ? desc.storage_dims : desc.dims,
          {},
          desc.constant};
}

// A user of torch_npu never chose the operator, so a refusal says which settings led to it.
std::shared_ptr<const Kernel> compile(Tenant& self, const KernelSpec& spec) {
  try {
    return self.kernel(spec);
  } catch (const Error& error) {
    if (!has_torch_npu()) throw;
    fail(error.code(), error.what(), ". torch_npu takes this legacy route for a few calls always, ",
         "and for many under jit_compile=True or allow_internal_format=True: turn those off");
  }
}

// A call without its buffers: the operator's name, and copies of its descriptors and attributes.
class Operator {
 public:
  static constexpr const char* KIND = "operator handle";

  Operator(const char* type, int input_count, const aclTensorDesc* const inputs[], int output_count,
           const aclTensorDesc* const outputs[], const aclopAttr* attr)
      : spec_{INTERFACE_ACLOP, type, {}, {}, {}} {
    const auto input_descs = operands<TensorDescs>("input", input_count, inputs);
    spec_.inputs.reserve(input_descs.size());
    for (const auto& desc : input_descs) {
      if (desc->is_on_host && !desc->constant) on_host_.push_back(spec_.inputs.size());
      spec_.inputs.push_back(spec_of(*desc));
    }
    for (const auto& desc : operands<TensorDescs>("output", output_count, outputs)) {
      if (desc->is_on_host || desc->constant) {
        fail(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "npumux puts no output in host memory");
      }
      spec_.outputs.push_back(spec_of(*desc));
    }
    // torch_npu casts the format of a whole storage, even if the output that it names is a view.
    if (spec_.name == "Identity" && input_count == 1 && output_count == 1 && has_torch_npu()) {
      spec_.outputs[0].dims = spec_.inputs[0].dims;
    }
    if (attr != nullptr) {
      const auto attributes = AttributeSets::get(attr);
      for (const auto& [name, value] : attributes->values)
        spec_.attributes.push_back({name, value});
    }
  }

  static Operator cast(const aclTensorDesc* source, const aclTensorDesc* target) {
    Operator result("Cast", 1, &source, 1, &target, nullptr);
    result.spec_.attributes.push_back({"dst_type", Values::of(result.spec_.outputs[0].dtype)});
    return result;
  }

  // Has the daemon check the call. A host input has no value before there are buffers, so if one
  // decides a shape, the shapes are left for the execution to check.
  const Operator& checked() const {
    try {
      tenant()->kernel(spec_);
    } catch (const Error& error) {
      if (on_host_.empty() || !std::strstr(error.what(), "decides the result's shape")) throw;
    }
    return *this;
  }

  // Returns the shapes of the first outputs, if the operator is one whose run decides them.
  FoundShapes execute(int input_count, const aclDataBuffer* const inputs[], int output_count,
                      const aclDataBuffer* const outputs[], aclrtStream stream) const {
    if (static_cast<size_t>(input_count) != spec_.inputs.size() ||
        static_cast<size_t>(output_count) != spec_.outputs.size()) {
      fail(ACL_ERROR_INVALID_PARAM, "there must be one buffer for each descriptor");
    }
    auto buffers = operands<DataBuffers>("input", input_count, inputs);
    for (auto& each : operands<DataBuffers>("output", output_count, outputs))
      buffers.push_back(std::move(each));

    const auto self = tenant();
    const auto kernel =
        on_host_.empty() ? compile(*self, spec_) : compile(*self, filled(*self, buffers));
    std::vector<int64_t> addresses(buffers.size());
    for (size_t index = 0; index < buffers.size(); ++index) {
      if (buffers[index]->size < kernel->spans[index]) {
        fail(ACL_ERROR_INVALID_PARAM, "operand ", index, " needs ", kernel->spans[index],
             " bytes, but its data buffer has ", buffers[index]->size);
      }
      addresses[index] = kernel->spans[index] ? as_number(buffers[index]->data) : 0;
    }
    if (kernel->spans.size() > buffers.size()) {
      return launch_for_shapes(*self, *kernel, addresses, {}, stream);
    }
    launch(*self, *kernel, addresses, {}, stream);
    return {};
  }

  // Returns each output's dtype, rank and dims. The operator must have been made with no outputs.
  std::vector<int64_t> infer(const aclDataBuffer* const inputs[]) const {
    const auto self = tenant();
    const int count = on_host_.empty() ? 0 : static_cast<int>(spec_.inputs.size());
    KernelSpec spec = filled(*self, operands<DataBuffers>("input", count, inputs));
    spec.infers = true;
    return self->kernel(spec)->facts;
  }

 private:
  // The call with the values of its host inputs, which are read from their buffers.
  KernelSpec filled(Tenant& self, const std::vector<std::shared_ptr<DataBuffer>>& buffers) const {
    KernelSpec spec = spec_;
    for (const size_t index : on_host_) {
      const DataBuffer& buffer = *buffers[index];
      if (buffer.size != 0 && End(self, buffer.data, buffer.size, "a host input").is_on_device()) {
        fail(ACL_ERROR_INVALID_PARAM, "input ", index, " is said to be on the host, and is not");
      }
      spec.inputs[index].constant = host_constant(buffer.data, buffer.size);
    }
    return spec;
  }

  KernelSpec spec_;
  std::vector<size_t> on_host_;  // The inputs whose values come in host buffers.
};

using Handles = Registry<aclopHandle, Operator>;

void check_compile_flag(aclopCompileType flag) {
  if (flag != ACL_COMPILE_SYS) {
    fail(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "npumux cannot compile an operator from opPath");
  }
}

}  // namespace

void api::aclopExecute(const char* opType, int numInputs, const aclTensorDesc* const inputDesc[],
                       const aclDataBuffer* const inputs[], int numOutputs,
                       const aclTensorDesc* const outputDesc[], aclDataBuffer* const outputs[],
                       const aclopAttr* attr, aclrtStream stream) {
  Operator(opType, numInputs, inputDesc, numOutputs, outputDesc, attr)
      .execute(numInputs, inputs, numOutputs, outputs, stream);
}

void api::aclopExecuteV2(const char* opType, int numInputs, aclTensorDesc* inputDesc[],
                         aclDataBuffer* inputs[], int numOutputs, aclTensorDesc* outputDesc[],
                         aclDataBuffer* outputs[], aclopAttr* attr, aclrtStream stream) {
  const auto shapes = Operator(opType, numInputs, inputDesc, numOutputs, outputDesc, attr)
                          .execute(numInputs, inputs, numOutputs, outputs, stream);
  for (size_t index = 0; index < shapes.size(); ++index) {
    if (shapes[index]) TensorDescs::get(outputDesc[index])->dims = *shapes[index];
  }
}

void api::aclopCompileAndExecute(const char* opType, int numInputs,
                                 const aclTensorDesc* const inputDesc[],
                                 const aclDataBuffer* const inputs[], int numOutputs,
                                 const aclTensorDesc* const outputDesc[],
                                 aclDataBuffer* const outputs[], const aclopAttr* attr,
                                 aclopEngineType, aclopCompileType compileFlag, const char*,
                                 aclrtStream stream) {
  check_compile_flag(compileFlag);
  api::aclopExecute(opType, numInputs, inputDesc, inputs, numOutputs, outputDesc, outputs, attr,
                    stream);
}

void api::aclopCompileAndExecuteV2(const char* opType, int numInputs, aclTensorDesc* inputDesc[],
                                   aclDataBuffer* inputs[], int numOutputs,
                                   aclTensorDesc* outputDesc[], aclDataBuffer* outputs[],
                                   aclopAttr* attr, aclopEngineType, aclopCompileType compileFlag,
                                   const char*, aclrtStream stream) {
  check_compile_flag(compileFlag);
  api::aclopExecuteV2(opType, numInputs, inputDesc, inputs, numOutputs, outputDesc, outputs, attr,
                      stream);
}

void api::aclopCompile(const char* opType, int numInputs, const aclTensorDesc* const inputDesc[],
                       int numOutputs, const aclTensorDesc* const outputDesc[],
                       const aclopAttr* attr, aclopEngineType, aclopCompileType compileFlag,
                       const char*) {
  check_compile_flag(compileFlag);
  Operator(opType, numInputs, inputDesc, numOutputs, outputDesc, attr).checked();
}

void api::aclopCast(const aclTensorDesc* srcDesc, const aclDataBuffer* srcBuffer,
                    const aclTensorDesc* dstDesc, aclDataBuffer* dstBuffer, uint8_t,
                    aclrtStream stream) {
  Operator::cast(srcDesc, dstDesc).execute(1, &srcBuffer, 1, &dstBuffer, stream);
}

void api::aclopInferShape(const char* opType, int numInputs, aclTensorDesc* inputDesc[],
                          aclDataBuffer* inputs[], int numOutputs, aclTensorDesc* outputDesc[],
                          aclopAttr* attr) {
  const auto descs = operands<TensorDescs>("output", numOutputs, outputDesc);
  const auto facts = Operator(opType, numInputs, inputDesc, 0, nullptr, attr).infer(inputs);
  std::vector<const int64_t*> results;
  for (size_t at = 0; at < facts.size(); at += 2 + facts[at + 1]) results.push_back(&facts[at]);
  if (results.size() != descs.size()) {
    fail(ACL_ERROR_INVALID_PARAM, opType, " has ", results.size(), " outputs, not ", descs.size());
  }
  for (size_t index = 0; index < descs.size(); ++index) {
    TensorDesc& desc = *descs[index];
    const int64_t* const result = results[index];
    if (desc.dtype == ACL_DT_UNDEFINED) desc.dtype = static_cast<aclDataType>(result[0]);
    desc.dims.assign(result + 2, result + 2 + result[1]);
  }
}

void api::aclopCreateHandle(const char* opType, int numInputs,
                            const aclTensorDesc* const inputDesc[], int numOutputs,
                            const aclTensorDesc* const outputDesc[], const aclopAttr* attr,
                            aclopHandle** handle) {
  *handle =
      Handles::add(Operator(opType, numInputs, inputDesc, numOutputs, outputDesc, attr).checked());
}

void api::aclopCreateHandleForCast(aclTensorDesc* srcDesc, aclTensorDesc* dstDesc, uint8_t,
                                   aclopHandle** handle) {
  *handle = Handles::add(Operator::cast(srcDesc, dstDesc).checked());
}

void api::aclopDestroyHandle(aclopHandle* handle) {
  if (handle != nullptr) Handles::remove(handle);
}

void api::aclopExecWithHandle(aclopHandle* handle, int numInputs,
                              const aclDataBuffer* const inputs[], int numOutputs,
                              aclDataBuffer* const outputs[], aclrtStream stream) {
  Handles::get(handle)->execute(numInputs, inputs, numOutputs, outputs, stream);
}

size_t api::aclGetCompileoptSize(aclCompileOpt opt) {
  return tenant()->call(Function::aclGetCompileoptSize, opt).first<size_t>();
}

// Operators are compiled as they are called, so the folder's models are never read.
void api::aclopSetModelDir(const char* modelDir) {
  struct stat status{};
  if (stat(modelDir, &status) != 0 || !S_ISDIR(status.st_mode)) {
    fail(ACL_ERROR_READ_MODEL_FAILURE, modelDir, " is not a directory");
  }
  tenant()->call(Function::aclopSetModelDir);
}

}  // namespace npumux
