#include "collectives/arguments.hpp"

#include <algorithm>

namespace npumux {
namespace {

// What a config keeps in its reserved bytes.
struct ConfigHead {
  size_t size;
  uint32_t magic;
  uint32_t version;
};

size_t rank_count(HcclComm comm) {
  return tenant()->call(Function::HcclGetRankSize, comm).first<size_t>();
}

}  // namespace

Bytes config_bytes(const HcclCommConfig* config) {
  if (config == nullptr) return {};
  ConfigHead head{};
  std::memcpy(&head, config, sizeof head);
  return {
      {reinterpret_cast<const char*>(config), std::clamp(head.size, sizeof head, sizeof *config)}};
}

Bytes variable(const char* name) {
  const char* const text = std::getenv(name);
  return {text ? text : ""};
}

std::vector<uint64_t> per_rank(HcclComm comm, std::initializer_list<const void*> arrays) {
  const size_t ranks = rank_count(comm);
  std::vector<uint64_t> numbers;
  for (const void* array : arrays) {
    const auto* const first = static_cast<const uint64_t*>(array);
    numbers.insert(numbers.end(), first, first + ranks);
  }
  return numbers;
}

std::vector<uint64_t> per_pair(HcclComm comm, const void* matrix) {
  const size_t ranks = rank_count(comm);
  return copy_array(static_cast<const uint64_t*>(matrix), ranks * ranks, "sendCountMatrix");
}

void api::HcclCommInitAll(uint32_t ndev, int32_t* devices, HcclComm* comms) {
  std::vector<int64_t> handles;
  join_ranks(Function::HcclCommInitAll, nullptr, copy_array(devices, ndev, "devices"))
      .store(&handles);
  std::transform(handles.begin(), handles.end(), comms, as_pointer);
}

void api::HcclCommConfigInit(HcclCommConfig* config) {
  const ConfigHead head{sizeof *config, HCCL_COMM_CONFIG_MAGIC_WORD, HCCL_COMM_CONFIG_VERSION};
  *config = {};
  std::memcpy(config, &head, sizeof head);
  config->hcclBufferSize = config->hcclDeterministic = config->hcclQos = UINT32_MAX;
  config->hcclRdmaTrafficClass = config->hcclRdmaServiceLevel = UINT32_MAX;
  config->hcclExecTimeOut = HCCL_COMM_EXECTIMEOUT_CONFIG_NOT_SET;
  config->hcclSymWinMaxMemSizePerRank = HCCL_DEFAULT_SYMMETRIC_MEMORY_STRIDE;
}

}  // namespace npumux
