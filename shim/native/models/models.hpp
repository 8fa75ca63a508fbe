// Loaded models. Their files lie in device memory, and only an engine reads what is in them.
#pragma once

#include "memory/memory.hpp"

namespace npumux {

// What an aclmdlDesc shows. It outlasts its model.
struct Description : ModelDescription {
  uint32_t model_id = 0;
  std::atomic<const Gear*> current_gear{nullptr};

  const Port& input(size_t index) const { return port(inputs, index, "input"); }
  const Port& output(size_t index) const { return port(outputs, index, "output"); }

 private:
  static const Port& port(const std::vector<Port>& ports, size_t index, const char* role) {
    if (index < ports.size()) return ports[index];
    fail(ACL_ERROR_INVALID_PARAM, "index is ", index, ", and the model has ", ports.size(), " ",
         role, "s");
  }
};

struct Model {
  std::shared_ptr<Description> description = std::make_shared<Description>();
  int64_t file = 0;
  int64_t file_bytes = 0;
  std::optional<DeviceBlock> own_file;  // Unless the program gave the room.
  std::optional<DeviceBlock> token;     // Engines forget the model once its first word is cleared.
};

std::shared_ptr<Model> loaded_model(uint32_t id);

// Unloads it without waiting, once the streams have done the work that they hold.
void retire_model(uint32_t id, const std::vector<int64_t>& streams);

}  // namespace npumux
