#include "models/models.hpp"

#include <sys/stat.h>

#include <functional>

#include "base/file.hpp"
#include "checking/reports.hpp"
#include "memory/transfer.hpp"
#include "tenant/launch.hpp"
#include "tenant/process.hpp"

namespace npumux {
namespace {

struct Loaded {
  std::mutex mutex;
  std::unordered_map<uint32_t, std::shared_ptr<Model>> models;
  uint32_t last_id = 0;
};

Loaded& loaded() {
  static Loaded* const instance = new Loaded;
  return *instance;
}

size_t checked_size(size_t size) {
  if (size == 0 || size > MODEL_BYTES) {
    fail(ACL_ERROR_GE_EXEC_MODEL_DATA_SIZE_INVALID, "the model has ", size,
         " bytes, not from 1 to ", MODEL_BYTES);
  }
  return size;
}

size_t file_size(const char* path) {
  struct stat status{};
  const bool exists = stat(path, &status) == 0;
  if (!exists || !S_ISREG(status.st_mode)) {
    fail(ACL_ERROR_GE_EXEC_MODEL_PATH_INVALID, "cannot read ", path, ": ",
         exists ? "it is not a file" : std::strerror(errno));
  }
  return checked_size(static_cast<size_t>(status.st_size));
}

void read_file(const char* path, char* target, size_t size) {
  const File file = open_file(path, "rbe");
  if (!file || std::fread(target, 1, size, file.get()) != size) {
    fail(ACL_ERROR_GE_EXEC_MODEL_PATH_INVALID, "cannot read ", path, ": ",
         file ? "it ended early" : std::strerror(errno));
  }
}

End model_in_memory(const void* model, size_t size) {
  const End source(*tenant(), model, checked_size(size), "the model");
  if (source.data() == nullptr) fail(ACL_ERROR_INVALID_PARAM, "the model is in imported memory");
  return source;
}

char* room_in(Tenant& self, void* given, size_t given_bytes, size_t needed, const char* name) {
  if (given_bytes < needed) {
    fail(ACL_ERROR_GE_PARAM_INVALID, name, " has ", given_bytes, " bytes, and the model needs ",
         needed, " (aclmdlQuerySize gives the sizes)");
  }
  const End end(self, given, needed, name);
  if (!end.is_on_device() || end.data() == nullptr) {
    fail(ACL_ERROR_INVALID_PARAM, name, " is not device memory of this process's own");
  }
  return end.data();
}

struct Room {
  void* work;
  size_t work_bytes;
  void* weights;
  size_t weight_bytes;
};

uint32_t load(size_t size, const Room& room, const std::function<void(char*)>& read_into) {
  const auto self = tenant();
  ModelCall call{MODEL_LOAD, static_cast<int64_t>(size)};
  const auto kernel = self->kernel(call);
  const auto model = std::make_shared<Model>();
  model->file_bytes = call.file_bytes;
  if (room.work != nullptr) room_in(*self, room.work, room.work_bytes, MODEL_WORK_BYTES, "workPtr");
  if (room.weights != nullptr) {
    read_into(room_in(*self, room.weights, room.weight_bytes, size, "weightPtr"));
    model->file = as_number(room.weights);
  } else {
    read_into(model->own_file.emplace(*self, size).data());
    model->file = model->own_file->address();
  }
  report_upload(*self, model->file, size);
  const DeviceBlock& token = model->token.emplace(*self, 2 * sizeof(int64_t));
  const DeviceBlock notes(*self, MODEL_DESCRIPTION_BYTES);
  run_at_once(*self, *kernel, {model->file, token.address(), notes.address()});
  const auto report = unpack({notes.data(), MODEL_DESCRIPTION_BYTES})->as<LoadReport>();
  if (report.code != ACL_SUCCESS) fail(report.code, report.message);
  static_cast<ModelDescription&>(*model->description) = report.description;

  const std::lock_guard lock(loaded().mutex);
  const uint32_t id = model->description->model_id = ++loaded().last_id;
  loaded().models[id] = model;
  return id;
}

}  // namespace

std::shared_ptr<Model> loaded_model(uint32_t id) {
  const auto self = tenant();
  const std::lock_guard lock(loaded().mutex);
  const auto found = loaded().models.find(id);
  if (found == loaded().models.end() || !found->second->token->is_of(*self)) {
    fail(ACL_ERROR_GE_EXEC_MODEL_ID_INVALID, id, " is not the id of a loaded model");
  }
  return found->second;
}

void api::aclmdlQuerySizeFromMem(const void* model, size_t size, size_t* work, size_t* weights) {
  const End source = model_in_memory(model, size);
  const Bytes start{{source.data(), std::min<size_t>(size, MODEL_HEADER_BYTES)}};
  tenant()->call(Function::check_model_header, start, size).store(work, weights);
}

void api::aclmdlQuerySize(const char* path, size_t* work, size_t* weights) {
  const size_t size = file_size(path);
  Bytes start{std::string(std::min<size_t>(size, MODEL_HEADER_BYTES), '\0')};
  read_file(path, start.data.data(), start.data.size());
  tenant()->call(Function::check_model_header, start, size).store(work, weights);
}

void api::aclmdlLoadFromFileWithMem(const char* path, uint32_t* modelId, void* work,
                                    size_t work_bytes, void* weights, size_t weight_bytes) {
  const size_t size = file_size(path);
  *modelId = load(size, {work, work_bytes, weights, weight_bytes},
                  [&](char* target) { read_file(path, target, size); });
}

void api::aclmdlLoadFromMemWithMem(const void* model, size_t size, uint32_t* modelId, void* work,
                                   size_t work_bytes, void* weights, size_t weight_bytes) {
  const End source = model_in_memory(model, size);
  *modelId = load(size, {work, work_bytes, weights, weight_bytes},
                  [&](char* target) { std::memmove(target, source.data(), size); });
}

void retire_model(uint32_t id, const std::vector<int64_t>& streams) {
  const auto model = loaded_model(id);
  for (const int64_t stream : streams) {
    model->token->use_on(stream);
    if (model->own_file) model->own_file->use_on(stream);
  }
  std::memset(model->token->data(), 0, sizeof(int64_t));
  const std::lock_guard lock(loaded().mutex);
  loaded().models.erase(id);
}

void api::aclmdlUnload(uint32_t modelId) {
  retire_model(modelId, {});
  try {
    const auto self = tenant();
    run_at_once(*self, *self->kernel(ModelCall{MODEL_SWEEP}), {});
  } catch (const Error&) {
    // With no context, say. An engine also sweeps before each execution.
  }
}

}  // namespace npumux
