// The part of MSPTI through which torch.profiler collects the kernels that a device ran.
#include <set>

#include "profiling/tasks.hpp"

namespace npumux {
namespace {

std::atomic<msptiBuffersCallbackRequestFunc> request_buffer{nullptr};
std::atomic<msptiBuffersCallbackCompleteFunc> complete_buffer{nullptr};
std::atomic<bool> is_enabled{false};
std::atomic<bool> has_unread{false};

// A record's name must outlive its buffer, so each name is kept for good.
const char* kept(const std::string& name) {
  static std::mutex mutex;
  static auto* const names = new std::set<std::string>;
  const std::lock_guard lock(mutex);
  return names->insert(name).first->c_str();
}

msptiActivityKernel record_of(const ProfiledTask& task) {
  const auto& [name, device, stream, start, end, line] = task;
  const char* const text = kept(name);
  return {MSPTI_ACTIVITY_KIND_KERNEL, start, end, {device, stream}, 0, text, text};
}

}  // namespace

msptiResult api::msptiActivityRegisterCallbacks(msptiBuffersCallbackRequestFunc request,
                                                msptiBuffersCallbackCompleteFunc complete) {
  request_buffer = request;
  complete_buffer = complete;
  return MSPTI_SUCCESS;
}

msptiResult api::msptiActivityEnable(msptiActivityKind kind) {
  if (kind != MSPTI_ACTIVITY_KIND_KERNEL) return MSPTI_ERROR_INVALID_PARAMETER;
  if (!is_enabled) begin_profile();
  is_enabled = has_unread = true;
  return MSPTI_SUCCESS;
}

msptiResult api::msptiActivityDisable(msptiActivityKind kind) {
  if (kind != MSPTI_ACTIVITY_KIND_KERNEL) return MSPTI_ERROR_INVALID_PARAMETER;
  if (is_enabled.exchange(false)) tenant()->call(Function::end_profile);
  return MSPTI_SUCCESS;
}

msptiResult api::msptiActivityFlushAll(uint32_t) {
  if (!request_buffer || !complete_buffer || !has_unread.exchange(is_enabled)) return MSPTI_SUCCESS;
  std::vector<msptiActivityKernel> records;
  for (auto page = read_profile(); !page.empty(); page = read_profile()) {
    for (const ProfiledTask& task : page) records.push_back(record_of(task));
  }
  for (size_t done = 0; done < records.size();) {
    uint8_t* buffer = nullptr;
    size_t size = 0, most = 0;
    (*request_buffer)(&buffer, &size, &most);
    const size_t room = buffer ? size / sizeof records[0] : 0;
    const size_t count = std::min({records.size() - done, room, most ? most : room});
    if (count == 0) return MSPTI_ERROR_MAX_LIMIT_REACHED;
    std::memcpy(buffer, &records[done], count * sizeof records[0]);
    (*complete_buffer)(buffer, size, count * sizeof records[0]);
    done += count;
  }
  return MSPTI_SUCCESS;
}

// A null record asks for the buffer's first.
msptiResult api::msptiActivityGetNextRecord(uint8_t* buffer, size_t size, msptiActivity** record) {
  constexpr size_t STEP = sizeof(msptiActivityKernel);
  const size_t next =
      *record ? static_cast<size_t>(as_number(*record) - as_number(buffer)) + STEP : 0;
  if (next > size || size - next < STEP) return MSPTI_ERROR_MAX_LIMIT_REACHED;
  *record = reinterpret_cast<msptiActivity*>(buffer + next);
  return MSPTI_SUCCESS;
}

}  // namespace npumux
