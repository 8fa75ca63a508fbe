#include "models/execution.hpp"

#include <algorithm>

#include "checking/reports.hpp"
#include "memory/transfer.hpp"
#include "tenant/launch.hpp"
#include "tenant/process.hpp"

namespace npumux {
namespace {

using Dims = std::vector<int64_t>;

// Finds the buffer of the input that names the gear. As with the vendor, it is device memory.
End gear_words(const aclDataBuffer* handle, size_t count) {
  const auto buffer = DataBuffers::get(handle);
  if (buffer->size < count * sizeof(int32_t)) {
    fail(ACL_ERROR_GE_DYNAMIC_INPUT_LENGTH_INVALID, ACL_DYNAMIC_TENSOR_NAME " needs ",
         count * sizeof(int32_t), " bytes, and its buffer has ", buffer->size);
  }
  const End words(*tenant(), buffer->data, count * sizeof(int32_t), ACL_DYNAMIC_TENSOR_NAME);
  if (words.is_pageable() || words.data() == nullptr) {
    fail(ACL_ERROR_GE_DYNAMIC_INPUT_ADDR_INVALID, ACL_DYNAMIC_TENSOR_NAME " is not on the device");
  }
  return words;
}

}  // namespace

// The daemon checks the choice. Asking for a kernel lets the answer be cached like any other.
void set_gear(uint32_t id, aclmdlDataset* handle, size_t index, int64_t kind, const Dims& choice) {
  const auto dataset = Datasets::get(handle);
  const auto model = loaded_model(id)->description;
  ModelCall call{MODEL_CHOOSE_GEAR, 0, *model};
  call.choice = {kind, static_cast<int64_t>(index), choice};
  const Gear& gear = model->gears.at(static_cast<size_t>(tenant()->kernel(call)->facts.at(0)));
  const std::vector<int32_t> words(gear.values.begin(), gear.values.end());
  const End target = gear_words(dataset->at(index).buffer, words.size());
  report_upload(*tenant(), target.address(), words.size() * 4);
  std::copy_n(reinterpret_cast<const char*>(words.data()), words.size() * 4, target.data());
  model->current_gear = &gear;
}

Execution::Execution(uint32_t model, const aclmdlDataset* inputs, aclmdlDataset* outputs)
    : self_(tenant()), inputs_(Datasets::get(inputs)), outputs_(Datasets::get(outputs)) {
  model_ = loaded_model(model);
  call_ = {MODEL_EXECUTE, model_->file_bytes, *model_->description};
  for (const Dataset::Entry& entry : inputs_->entries) {
    const auto buffer = DataBuffers::get(entry.buffer);
    const Dims dims = entry.desc ? TensorDescs::get(entry.desc.get())->dims : Dims{};
    const auto size = static_cast<int64_t>(std::min<size_t>(buffer->size, TENSOR_BYTES));
    call_.feeds.push_back({size, entry.desc != nullptr, dims});
    input_addresses_.push_back(as_number(buffer->data));
  }
}

void Execution::run_now() {
  read_gear();
  const auto allocate = [](size_t size, const Port& port) {
    void* data = nullptr;
    size = std::max(size, static_cast<size_t>(port.size));
    api::aclrtMalloc(&data, size, ACL_MEM_MALLOC_HUGE_FIRST);
    return DataBuffer{data, size};
  };
  run(allocate, [&](const Kernel& kernel, const Dims& addresses, const Bytes& scalars) {
    run_at_once(*self_, kernel, addresses, scalars);
    if (kernel.facts.empty()) outputs_->describe(outputs_->notes->facts());
  });
}

void Execution::queue(aclrtStream stream) {
  read_gear();
  run(nullptr, [&](const auto&... command) { queue_on(stream, command...); });
}

void Execution::queue_and_allocate(aclrtStream stream) {
  if (!call_.description.gears.empty()) {
    call_.finds_gear = true;
    call_.feeds.emplace_back();
    input_addresses_.push_back(0);
  }
  const auto allocate = [&](size_t size, const Port&) {
    return DataBuffer{as_pointer(allocate_in_order(*self_, size, stream)), size};
  };
  run(allocate, [&](const auto&... command) {
    queue_on(stream, command...);
    if (!outputs_->has_unread_notes) return;
    api::aclrtSynchronizeStream(stream);
    outputs_->describe(outputs_->notes->facts());
  });
}

// Runs the model, and allocates each output that has no memory once its shape is known. If that
// takes a run, the engine keeps the results, and a second command with the same serial stores them.
void Execution::run(const Allocate& allocate, const Send& send) {
  static std::atomic<int64_t> serials{0};
  const Bytes scalars = Values::of(++serials).sealed();
  for (;;) {
    Dims addresses{model_->file, model_->token->address()};
    addresses.insert(addresses.end(), input_addresses_.begin(), input_addresses_.end());
    call_.rooms.clear();
    for (const Dataset::Entry& entry : outputs_->entries) {
      const auto buffer = DataBuffers::get(entry.buffer);
      const auto size = static_cast<int64_t>(std::min<size_t>(buffer->size, TENSOR_BYTES));
      call_.rooms.push_back(buffer->data ? size : allocate ? VARIES : 0);
      addresses.push_back(as_number(buffer->data));
    }
    const auto kernel = self_->kernel(call_);
    auto& notes = outputs_->notes;
    if (!kernel->facts.empty()) {
      outputs_->describe(kernel->facts);
      if (allocate_outputs(allocate)) continue;
    } else if (!notes || !notes->block.is_of(*self_)) {
      notes = std::make_shared<Dataset::Notes>(*self_, outputs_->entries.size());
    }
    addresses.push_back(notes ? notes->block.address() : 0);
    send(*kernel, addresses, scalars);
    if (!allocate_outputs(allocate)) return;
  }
}

bool Execution::allocate_outputs(const Allocate& allocate) {
  bool has_allocated = false;
  for (size_t index = 0; allocate && index < outputs_->entries.size(); ++index) {
    const Dataset::Entry& entry = outputs_->entries[index];
    const auto buffer = DataBuffers::get(entry.buffer);
    const size_t size = api::aclGetTensorDescSize(entry.desc.get());
    if (buffer->data != nullptr || size == 0) continue;
    *buffer = allocate(size, call_.description.outputs[index]);
    has_allocated = true;
  }
  return has_allocated;
}

void Execution::read_gear() {
  const ModelDescription& model = call_.description;
  if (model.gears.empty() || inputs_->entries.size() != model.inputs.size()) return;
  std::vector<int32_t> words(model.gears.front().values.size());
  const End source = gear_words(inputs_->at(model.inputs.size() - 1).buffer, words.size());
  std::copy_n(source.data(), words.size() * 4, reinterpret_cast<char*>(words.data()));
  call_.gear.assign(words.begin(), words.end());
}

void Execution::queue_on(aclrtStream stream, const Kernel& kernel, const Dims& addresses,
                         const Bytes& scalars) {
  launch(*self_, kernel, addresses, scalars, stream);
  if (!kernel.facts.empty()) return;
  outputs_->notes->block.use_on(self_->target(stream).stream);
  api::aclrtRecordEvent(outputs_->notes->written, stream);
  outputs_->has_unread_notes = true;
}

void api::aclmdlSetInputDynamicDims(uint32_t modelId, aclmdlDataset* dataset, size_t index,
                                    const aclmdlIODims* dims) {
  const size_t count = dims->dimCount <= ACL_MAX_DIM_CNT ? dims->dimCount : 0;  // 0 is refused.
  set_gear(modelId, dataset, index, GEARS_DIMS, {dims->dims, dims->dims + count});
}

}  // namespace npumux
