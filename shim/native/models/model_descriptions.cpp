// What a program can ask about a model. An engine has worked out every answer.
#include <algorithm>

#include "base/registry.hpp"
#include "models/models.hpp"

namespace npumux {
namespace {

struct Desc {
  static constexpr const char* KIND = "model description";
  std::shared_ptr<const Description> description = std::make_shared<Description>();
};

using Descs = Registry<aclmdlDesc, Desc>;

// It lives as long as the handle does.
const Description& of(const aclmdlDesc* desc) { return *Descs::get(desc)->description; }

void describe_and_unload(aclmdlDesc* desc, uint32_t id) {
  const auto description = loaded_model(id)->description;
  api::aclmdlUnload(id);
  Descs::get(desc)->description = description;
}

// As with the vendor, a name that does not fit an aclmdlIODims has a short one there.
std::string short_name(const Description& model, const char* role, size_t index, const Port& port) {
  if (port.name.size() < ACL_MAX_TENSOR_NAME_LEN) return port.name;
  return join("acl_modelId_", model.model_id, "_", role, "_", index);
}

void hand_out(const std::string& name, const std::vector<int64_t>& dims, aclmdlIODims* target) {
  if (dims.size() > ACL_MAX_DIM_CNT) fail(ACL_ERROR_STORAGE_OVER_LIMIT, "there are too many dims");
  *target = {};
  name.copy(target->name, sizeof target->name - 1);
  target->dimCount = dims.size();
  std::copy(dims.begin(), dims.end(), target->dims);
}

size_t index_of(const std::vector<Port>& ports, const char* role, const char* name) {
  for (size_t index = 0; index < ports.size(); ++index) {
    if (ports[index].name == name) return index;
  }
  fail(ACL_ERROR_INVALID_PARAM, "the model has no ", role, " named ", name);
}

std::vector<std::vector<int64_t>> choices(const aclmdlDesc* desc, int64_t kind) {
  std::vector<std::vector<int64_t>> found;
  for (const Gear& gear : of(desc).gears) {
    if (of(desc).gear_kind == kind && found.size() < MODEL_GEARS) found.push_back(gear.choice);
  }
  return found;
}

void check_is_reserved(size_t index) {
  if (index != SIZE_MAX) fail(ACL_ERROR_INVALID_PARAM, "index is ", index, ", and must be -1");
}

}  // namespace

aclmdlDesc* api::aclmdlCreateDesc() { return Descs::add({}); }

void api::aclmdlDestroyDesc(aclmdlDesc* desc) { Descs::remove(desc); }

void api::aclmdlGetDesc(aclmdlDesc* desc, uint32_t modelId) {
  const auto target = Descs::get(desc);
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

size_t api::aclmdlGetNumInputs(aclmdlDesc* desc) { return of(desc).inputs.size(); }

size_t api::aclmdlGetNumOutputs(aclmdlDesc* desc) { return of(desc).outputs.size(); }

#define NPUMUX_PORT_GETTERS(Role, role)                                                          \
  size_t api::aclmdlGet##Role##SizeByIndex(aclmdlDesc* desc, size_t index) {                     \
    return static_cast<size_t>(of(desc).role(index).size);                                       \
  }                                                                                              \
  const char* api::aclmdlGet##Role##NameByIndex(const aclmdlDesc* desc, size_t index) {          \
    return of(desc).role(index).name.c_str();                                                    \
  }                                                                                              \
  aclFormat api::aclmdlGet##Role##Format(const aclmdlDesc* desc, size_t index) {                 \
    return static_cast<aclFormat>(of(desc).role(index).format);                                  \
  }                                                                                              \
  aclDataType api::aclmdlGet##Role##DataType(const aclmdlDesc* desc, size_t index) {             \
    return static_cast<aclDataType>(of(desc).role(index).dtype);                                 \
  }                                                                                              \
  void api::aclmdlGet##Role##Dims(const aclmdlDesc* desc, size_t index, aclmdlIODims* dims) {    \
    const Port& port = of(desc).role(index);                                                     \
    hand_out(short_name(of(desc), #role, index, port), port.dims, dims);                         \
  }                                                                                              \
  void api::aclmdlGet##Role##IndexByName(const aclmdlDesc* desc, const char* name, size_t* at) { \
    *at = index_of(of(desc).role##s, #role, name);                                               \
  }

NPUMUX_PORT_GETTERS(Input, input)
NPUMUX_PORT_GETTERS(Output, output)

// The two differ only for YUV images, which npumux does not take.
void api::aclmdlGetInputDimsV2(const aclmdlDesc* desc, size_t index, aclmdlIODims* dims) {
  api::aclmdlGetInputDims(desc, index, dims);
}

void api::aclmdlGetInputDimsRange(const aclmdlDesc* desc, size_t index, aclmdlIODimsRange* ranges) {
  const Port& port = of(desc).input(index);
  ranges->rangeCount = std::min<size_t>(port.least.size(), ACL_MAX_DIM_CNT);
  for (size_t axis = 0; axis < ranges->rangeCount; ++axis) {
    ranges->range[axis][0] = port.least[axis];
    ranges->range[axis][1] = port.most.at(axis);
  }
}

void api::aclmdlGetCurOutputDims(const aclmdlDesc* desc, size_t index, aclmdlIODims* dims) {
  const Description& model = of(desc);
  const Port& port = model.output(index);
  const Gear* const gear = model.current_gear;
  const std::vector<int64_t>& current = gear ? gear->outputs.at(index) : port.dims;
  if (std::any_of(current.begin(), current.end(), [](int64_t size) { return size < 0; })) {
    fail(ACL_ERROR_API_NOT_SUPPORT, "this output's shape varies (use aclmdlGetDatasetTensorDesc)");
  }
  hand_out(short_name(model, "output", index, port), current, dims);
}

const char* api::aclmdlGetTensorRealName(const aclmdlDesc* desc, const char* name) {
  const Description& model = of(desc);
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
  for (const auto& each : all) hand_out("", each, dims++);
}

void api::aclmdlGetAippType(uint32_t modelId, size_t index, aclmdlInputAippType* type,
                            size_t* attached) {
  const bool has_aipp = loaded_model(modelId)->description->input(index).has_aipp;
  *type = has_aipp ? ACL_DATA_WITH_STATIC_AIPP : ACL_DATA_WITHOUT_AIPP;
  *attached = ACL_INVALID_NODE_INDEX;
}

void api::aclmdlGetFirstAippInfo(uint32_t modelId, size_t index, aclAippInfo*) {
  if (loaded_model(modelId)->description->input(index).has_aipp) {
    fail(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "npumux does not report AIPP's settings");
  }
  fail(ACL_ERROR_GE_AIPP_NOT_EXIST, "input ", index, " has no AIPP");
}

}  // namespace npumux
