// What a program can ask about a model. An engine has worked out every answer.
#include <algorithm>

#include "models/models.hpp"

namespace npumux {
namespace {

void describe_and_unload(aclmdlDesc* desc, uint32_t id) {
  const auto description = loaded_model(id)->description;
  api::aclmdlUnload(id);
  ModelDescs::get(desc)->description = description;
}

// The name to put in an aclmdlIODims. As with the vendor, one that is too long gets a stand-in.
std::string short_name(const Description& model, const char* role, size_t index, const Port& port) {
  if (port.name.size() < ACL_MAX_TENSOR_NAME_LEN) return port.name;
  return join("acl_modelId_", model.model_id, "_", role, "_", index);
}

aclmdlIODims io_dims(const std::string& name, const std::vector<int64_t>& dims) {
  if (dims.size() > ACL_MAX_DIM_CNT) fail(ACL_ERROR_STORAGE_OVER_LIMIT, "there are too many dims");
  aclmdlIODims result{{}, dims.size(), {}};
  name.copy(result.name, sizeof result.name - 1);
  std::copy(dims.begin(), dims.end(), result.dims);
  return result;
}

std::vector<std::vector<int64_t>> choices(const aclmdlDesc* desc, int64_t kind) {
  std::vector<std::vector<int64_t>> found;
  for (const Gear& gear : described(desc).gears) {
    if (described(desc).gear_kind == kind && found.size() < MODEL_GEARS)
      found.push_back(gear.choice);
  }
  return found;
}

void check_is_reserved(size_t index) {
  if (index != SIZE_MAX) fail(ACL_ERROR_INVALID_PARAM, "index is ", index, ", and must be -1");
}

}  // namespace

size_t index_of(const std::vector<Port>& ports, const char* role, const char* name) {
  for (size_t index = 0; index < ports.size(); ++index) {
    if (ports[index].name == name) return index;
  }
  fail(ACL_ERROR_INVALID_PARAM, "the model has no ", role, " named ", name);
}

aclmdlIODims Description::dims_of(const Port& port, const char* role, size_t index,
                                  bool as_stored) const {
  const bool is_plain = as_stored || port.image_dims.empty();
  return io_dims(short_name(*this, role, index, port), is_plain ? port.dims : port.image_dims);
}

void api::aclmdlGetDesc(aclmdlDesc* desc, uint32_t modelId) {
  const auto target = ModelDescs::get(desc);
  target->description = loaded_model(modelId)->description;
}

void api::aclmdlGetDescFromFile(aclmdlDesc* desc, const char* path) {
  uint32_t id = 0;
  api::aclmdlLoadFromFile(path, &id);
  describe_and_unload(desc, id);
}

void api::aclmdlGetDescFromMem(aclmdlDesc* desc, const void* model, size_t size) {
  uint32_t id = 0;
  api::aclmdlLoadFromMem(model, size, &id);
  describe_and_unload(desc, id);
}

void api::aclmdlGetInputDimsRange(const aclmdlDesc* desc, size_t index, aclmdlIODimsRange* ranges) {
  const Port& port = described(desc).input(index);
  ranges->rangeCount = std::min<size_t>(port.least.size(), ACL_MAX_DIM_CNT);
  for (size_t axis = 0; axis < ranges->rangeCount; ++axis) {
    ranges->range[axis][0] = port.least[axis];
    ranges->range[axis][1] = port.most.at(axis);
  }
}

void api::aclmdlGetCurOutputDims(const aclmdlDesc* desc, size_t index, aclmdlIODims* dims) {
  const Description& model = described(desc);
  const Port& port = model.output(index);
  const Gear* const gear = model.current_gear;
  const std::vector<int64_t>& current = gear ? gear->outputs.at(index) : port.dims;
  if (std::any_of(current.begin(), current.end(), [](int64_t size) { return size < 0; })) {
    fail(ACL_ERROR_API_NOT_SUPPORT, "this output's shape varies (use aclmdlGetDatasetTensorDesc)");
  }
  *dims = io_dims(short_name(model, "output", index, port), current);
}

const char* api::aclmdlGetTensorRealName(const aclmdlDesc* desc, const char* name) {
  const Description& model = described(desc);
  for (const auto& [role, ports] :
       {std::pair{"input", &model.inputs}, {"output", &model.outputs}}) {
    for (size_t index = 0; index < ports->size(); ++index) {
      const Port& port = (*ports)[index];
      if (port.name == name || short_name(model, role, index, port) == name) {
        return port.name.c_str();
      }
    }
  }
  fail(ACL_ERROR_INVALID_PARAM, "the model has no input or output named ", name);
}

void api::aclmdlGetDynamicBatch(const aclmdlDesc* desc, aclmdlBatch* batch) {
  *batch = {};
  for (const auto& each : choices(desc, GEARS_BATCH)) {
    batch->batch[batch->batchCount++] = static_cast<uint64_t>(each.at(0));
  }
}

void api::aclmdlGetDynamicHW(const aclmdlDesc* desc, size_t, aclmdlHW* hw) {
  *hw = {};
  for (const auto& each : choices(desc, GEARS_IMAGE)) {
    hw->hw[hw->hwCount][0] = static_cast<uint64_t>(each.at(0));
    hw->hw[hw->hwCount++][1] = static_cast<uint64_t>(each.at(1));
  }
}

void api::aclmdlGetInputDynamicGearCount(const aclmdlDesc* desc, size_t index, size_t* count) {
  *count = choices(desc, GEARS_DIMS).size();
  check_is_reserved(index);
}

void api::aclmdlGetInputDynamicDims(const aclmdlDesc* desc, size_t index, aclmdlIODims* dims,
                                    size_t count) {
  const auto all = choices(desc, GEARS_DIMS);
  check_is_reserved(index);
  if (count < all.size()) {
    fail(ACL_ERROR_INVALID_PARAM, "gearCount is ", count, ", and there are ", all.size());
  }
  for (const auto& each : all) *dims++ = io_dims("", each);
}

void api::aclmdlGetAippType(uint32_t modelId, size_t index, aclmdlInputAippType* type,
                            size_t* attached) {
  const Port port = loaded_model(modelId)->description->input(index);
  *type = static_cast<aclmdlInputAippType>(port.aipp);
  *attached = port.aipp_input ? static_cast<size_t>(port.aipp_input) : ACL_INVALID_NODE_INDEX;
}

void api::aclmdlGetFirstAippInfo(uint32_t modelId, size_t index, aclAippInfo*) {
  if (loaded_model(modelId)->description->input(index).aipp == ACL_DATA_WITH_STATIC_AIPP) {
    fail(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "npumux does not report AIPP's settings");
  }
  fail(ACL_ERROR_GE_AIPP_NOT_EXIST, "input ", index, " has no static AIPP");
}

}  // namespace npumux
