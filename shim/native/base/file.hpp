#pragma once

#include <cstdio>
#include <memory>

namespace npumux {

struct FileCloser {
  void operator()(FILE* file) const { std::fclose(file); }
};

using File = std::unique_ptr<FILE, FileCloser>;

inline File open_file(const char* path, const char* mode) { return File(std::fopen(path, mode)); }

}  // namespace npumux
