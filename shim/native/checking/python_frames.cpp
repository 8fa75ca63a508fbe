// The stack is read without the GIL. Taking it could deadlock, because the caller may hold a lock
// that the GIL's owner is waiting for. A thread's own frames stay still while it is in native code,
// but the interpreter's functions for walking them allocate, so the links are followed by offset.
#include "checking/python_frames.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <climits>
#include <cstdio>
#include <mutex>

namespace npumux {
namespace {

using Object = const char*;

// Offsets into the structures of one version of 64-bit CPython.
struct Layout {
  int minor_version;
  int state_frame;   // In PyThreadState: the current frame, or the _PyCFrame that points to it.
  int cframe_frame;  // Negative if there is no _PyCFrame.
  int frame_caller;
  int frame_code;
  int code_file;
};

constexpr Layout LAYOUTS[] = {
    {9, 24, -1, 24, 32, 104}, {10, 24, -1, 24, 32, 104}, {11, 56, 8, 48, 32, 112},
    {12, 56, 0, 8, 0, 112},   {13, 72, -1, 8, 0, 112},   {14, 72, -1, 8, 0, 112},
};
constexpr int OBJECT_TYPE = 8;

// Python 3.11 exports no function for a frame's line, so it is found from the instruction.
constexpr int FRAME_INSTRUCTION = 56, CODE_INSTRUCTIONS = 184;

// Reads a pointer. Python 3.14 keeps a flag in the lowest bit of some.
Object field(Object object, int offset) {
  return static_cast<Object>(as_pointer(*reinterpret_cast<const int64_t*>(object + offset) & ~1L));
}

template <class Signature>
Signature* symbol(const char* name) {
  return reinterpret_cast<Signature*>(dlsym(RTLD_DEFAULT, name));
}

const Layout* find_layout() {
  const auto version = symbol<const char*()>("Py_GetVersion");
  int minor = 0;
  if (version == nullptr || std::sscanf(version(), "3.%d", &minor) != 1) return nullptr;
  for (const Layout& layout : LAYOUTS) {
    if (layout.minor_version == minor) return &layout;
  }
  return nullptr;
}

// None of these functions allocates, or changes a reference count.
struct Interpreter {
  const Layout* layout = find_layout();
  Object code_type = symbol<const char>("PyCode_Type");
  int (*is_running)() = symbol<int()>("Py_IsInitialized");
  Object (*thread_state)() = symbol<Object()>("PyGILState_GetThisThreadState");
  ssize_t (*length)(Object) = symbol<ssize_t(Object)>("PyUnicode_GetLength");
  uint32_t (*character)(Object, ssize_t) = symbol<uint32_t(Object, ssize_t)>("PyUnicode_ReadChar");
  int (*code_line)(Object, int) = symbol<int(Object, int)>("PyCode_Addr2Line");
  int (*frame_line)(Object) = symbol<int(Object)>(layout && layout->minor_version < 11
                                                      ? "PyFrame_GetLineNumber"
                                                      : "PyUnstable_InterpreterFrame_GetLine");

  Object innermost_frame() const {
    const Object state = is_running() ? thread_state() : nullptr;
    const Object link = state ? field(state, layout->state_frame) : nullptr;
    return link && layout->cframe_frame >= 0 ? field(link, layout->cframe_frame) : link;
  }

  int line(Object frame, Object code) const {
    if (frame_line) return frame_line(frame);
    const auto offset = field(frame, FRAME_INSTRUCTION) - (code + CODE_INSTRUCTIONS);
    return code_line(code, static_cast<int>(offset));
  }

  // Encodes a path as os.fsencode does. The interpreter's own encoders would allocate.
  std::string path(Object text) const {
    std::string bytes;
    const ssize_t count = std::min<ssize_t>(length(text), PATH_MAX / 4);
    for (ssize_t index = 0; index < count; ++index) {
      const uint32_t point = character(text, index);
      const bool is_byte = point < 0x80 || (point >= 0xDC80 && point <= 0xDCFF);
      int rest = is_byte ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
      bytes += static_cast<char>(is_byte ? point : 0xFF80u >> rest | point >> 6 * rest);
      while (rest-- > 0) bytes += static_cast<char>(0x80 | (point >> 6 * rest & 0x3F));
    }
    return bytes;
  }
};

const Interpreter& interpreter() {
  static const Interpreter instance;
  return instance;
}

// Whose code a file is, from the most telling to the least.
enum class Author { user, package, framework };

Author author_of(std::string_view path) {
  for (const std::string_view folder : {"/site-packages/", "/dist-packages/"}) {
    const size_t start = path.rfind(folder);
    if (start == path.npos) continue;
    std::string_view name = path.substr(start + folder.size());
    name = name.substr(0, name.find('/'));
    for (const char* each : {"torch", "torch_npu", "torch_atb", "acl", "npumux"}) {
      if (name == each) return Author::framework;
    }
    return Author::package;
  }
  for (const char* mark : {"/lib/python3.", "/lib64/python3.", "<frozen ", "<shim>"}) {
    if (path.find(mark) != path.npos) return Author::framework;
  }
  return Author::user;
}

std::vector<Frame> best_frames(const Interpreter& python, Author& best) {
  std::vector<Frame> frames;
  for (Object frame = python.innermost_frame(); frame && frames.size() < SITE_FRAMES;
       frame = field(frame, python.layout->frame_caller)) {
    const Object code = field(frame, python.layout->frame_code);
    if (code == nullptr || field(code, OBJECT_TYPE) != python.code_type) continue;
    std::string file = python.path(field(code, python.layout->code_file));
    const Author author = author_of(file);
    if (author > best) continue;
    if (author < std::exchange(best, author)) frames.clear();
    // The last place is kept free, so that the walk goes on until it meets the user's code.
    if (author != Author::user && frames.size() + 1 == SITE_FRAMES) continue;
    frames.push_back({{std::move(file)}, std::max(python.line(frame, code), 1), 0});
  }
  return frames;
}

}  // namespace

// A thread that works for Python without running any, such as autograd's, borrows the place of the
// latest call from a Python thread.
std::vector<Frame> python_frames() {
  const Interpreter& python = interpreter();
  static std::mutex mutex;
  static auto& latest = *new std::vector<Frame>;
  thread_local bool is_borrower = false;
  if (python.layout == nullptr) return {};
  Author author = Author::framework;
  const std::vector<Frame> frames = best_frames(python, author);
  is_borrower |= frames.empty();
  const std::lock_guard lock(mutex);
  if (author == Author::framework) return latest.empty() ? frames : latest;
  if (!is_borrower) latest = frames;
  return frames;
}

bool is_python_worker() { return interpreter().layout && !interpreter().innermost_frame(); }

}  // namespace npumux
