#include "checking/native_frames.hpp"

#include <link.h>
#include <unistd.h>
#include <unwind.h>

#include <filesystem>
#include <mutex>
#include <unordered_map>

namespace npumux {
namespace {

namespace fs = std::filesystem;

constexpr size_t DEEPEST = 64;

_Unwind_Reason_Code add_call(_Unwind_Context* context, void* list) {
  auto& calls = *static_cast<std::vector<uintptr_t>*>(list);
  int is_interrupted = 0;
  const uintptr_t next = _Unwind_GetIPInfo(context, &is_interrupted);
  // A return address may belong to the line after the call.
  if (next != 0) calls.push_back(is_interrupted ? next : next - 1);
  return calls.size() < DEEPEST ? _URC_NO_REASON : _URC_END_OF_STACK;
}

// If the object holds the frame's address, names it and makes the address relative to it.
int place_in(dl_phdr_info* object, size_t, void* found) {
  Frame& frame = *static_cast<Frame*>(found);
  const uintptr_t address = static_cast<uintptr_t>(frame.address) - object->dlpi_addr;
  for (int index = 0; index < object->dlpi_phnum; ++index) {
    const auto& segment = object->dlpi_phdr[index];
    if (segment.p_type != PT_LOAD || address - segment.p_vaddr >= segment.p_memsz) continue;
    const char* const file = *object->dlpi_name ? object->dlpi_name : "/proc/self/exe";
    frame = {{file}, 0, static_cast<int64_t>(address)};
    return 1;
  }
  return 0;
}

std::optional<Frame> look_up(uintptr_t call) {
  Frame frame{{}, 0, static_cast<int64_t>(call)};
  if (dl_iterate_phdr(place_in, &frame) == 0) return std::nullopt;
  std::error_code error;
  const fs::path path = fs::canonical(frame.file.data, error);
  if (error || fs::exists(path.parent_path() / "libnpumux.so", error)) return std::nullopt;
  for (const char* start : {"libc.so", "libc-", "libpthread", "libstdc++", "ld-"}) {
    if (path.filename().string().rfind(start, 0) == 0) return std::nullopt;
  }
  frame.file.data = path;
  return frame;
}

}  // namespace

std::vector<Frame> native_frames() {
  static std::mutex mutex;
  static auto& known = *new std::unordered_map<uintptr_t, std::optional<Frame>>;
  std::vector<uintptr_t> calls;
  calls.reserve(DEEPEST);
  _Unwind_Backtrace(add_call, &calls);
  // The outermost frame is the start of the process or the thread.
  if (!calls.empty()) calls.pop_back();
  std::vector<Frame> frames;
  const std::lock_guard lock(mutex);
  for (const uintptr_t call : calls) {
    auto found = known.find(call);
    if (found == known.end()) found = known.emplace(call, look_up(call)).first;
    if (found->second && frames.size() < SITE_FRAMES) frames.push_back(*found->second);
  }
  return frames;
}

}  // namespace npumux
