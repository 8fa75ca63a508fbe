// Loaded models. Their files lie in device memory, and only an engine reads what is in them.
#pragma once

#include "base/registry.hpp"
#include "memory/memory.hpp"

namespace npumux {

// A model's inputs, outputs and gears. An aclmdlDesc keeps it after the model is unloaded.
struct Description : ModelDescription {
  uint32_t model_id = 0;
  std::atomic<const Gear*> current_gear{nullptr};

  const Port& input(size_t index) const { return port(inputs, index, "input"); }
  const Port& output(size_t index) const { return port(outputs, index, "output"); }
  aclmdlIODims dims_of(const Port& port, const char* role, size_t index,
                       bool as_stored = false) const;

 private:
  static const Port& port(const std::vector<Port>& ports, size_t index, const char* role) {
    if (index < ports.size()) return ports[index];
    fail(ACL_ERROR_INVALID_PARAM, "index is ", index, ", and the model has ", ports.size(), " ",
         role, "s");
  }
};

struct ModelDesc {
  static constexpr const char* KIND = "model description";
  std::shared_ptr<const Description> description = std::make_shared<Description>();
};

using ModelDescs = Registry<aclmdlDesc, ModelDesc>;

// The reference is good for as long as the handle is.
inline const Description& described(const aclmdlDesc* desc) {
  return *ModelDescs::get(desc)->description;
}

size_t index_of(const std::vector<Port>& ports, const char* role, const char* name);

struct Model {
  std::shared_ptr<Description> description = std::make_shared<Description>();
  int64_t file = 0;
  int64_t file_bytes = 0;
  std::optional<DeviceBlock> own_file;  // Empty if the program supplied the memory.
  std::optional<DeviceBlock> token;     // Engines forget the model once its first word is cleared.
};

std::shared_ptr<Model> loaded_model(uint32_t id);

// Unloads a model without waiting. Its memory is freed once the streams' queued work is done.
void retire_model(uint32_t id, const std::vector<int64_t>& streams);

}  // namespace npumux
