// What the library answers by itself, with no daemon.
#include <algorithm>
#include <cstdlib>

#include "api.hpp"
#include "base/error.hpp"
#include "protocol.hpp"

namespace npumux {

void api::aclrtGetVersion(int32_t* major, int32_t* minor, int32_t* patch) {
  *major = ACL_MAJOR_VERSION;
  *minor = ACL_MINOR_VERSION;
  *patch = ACL_PATCH_VERSION;
}

// Importing torch_npu asks for these, and that must leave a process free to fork.
void api::aclsysGetCANNVersion(aclCANNPackageName name, aclCANNPackageVersion* version) {
  if (static_cast<unsigned>(name) > ACL_PKG_NAME_DRIVER) {
    fail(ACL_ERROR_INVALID_PARAM, name, " is not an aclCANNPackageName");
  }
  *version = {};
  std::strcpy(version->version, CANN_VERSION);
  std::strcpy(version->majorVersion, join(CANN_MAJOR).c_str());
  std::strcpy(version->minorVersion, join(CANN_MINOR).c_str());
  std::strcpy(version->releaseVersion, join(CANN_RELEASE).c_str());
}

void api::aclsysGetVersionStr(char* pkgName, char* versionStr) {
  if (std::count(std::begin(PACKAGES), std::end(PACKAGES), std::string_view(pkgName)) == 0) {
    fail(ACL_ERROR_INVALID_FILE, "there is no package named ", pkgName, " (try runtime)");
  }
  std::strcpy(versionStr, CANN_VERSION);
}

void api::aclsysGetVersionNum(char* pkgName, int32_t* versionNum) {
  char text[ACL_PKG_VERSION_MAX_SIZE];
  api::aclsysGetVersionStr(pkgName, text);
  *versionNum = CANN_MAJOR * 10'000'000 + CANN_MINOR * 100'000 + CANN_RELEASE * 1000;
}

void api::aclGetCannAttributeList(const aclCannAttr** cannAttrList, size_t* num) {
  static const aclCannAttr ALL[] = {ACL_CANN_ATTR_INF_NAN, ACL_CANN_ATTR_BF16,
                                    ACL_CANN_ATTR_JIT_COMPILE};
  *cannAttrList = ALL;
  *num = std::size(ALL);
}

void api::aclAppLog(aclLogLevel level, const char* func, const char* file, uint32_t line,
                    const char* fmt, va_list rest) {
  const char* least = std::getenv("ASCEND_GLOBAL_LOG_LEVEL");
  if (level < (least ? std::atoi(least) : int{ACL_ERROR})) return;
  const char* const NAMES[] = {"DEBUG", "INFO", "WARNING", "ERROR"};
  char text[1024];
  std::vsnprintf(text, sizeof text, fmt, rest);
  const char* name = NAMES[std::min<size_t>(level, ACL_ERROR)];
  std::fprintf(stderr, "[%s] %s:%u %s: %s\n", name, file, line, func, text);
}

void api::aclnnInit(const char* configPath) {
  if (configPath != nullptr && *configPath != '\0') {
    fail(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "npumux has none of the config's debugging (give null)");
  }
}

// Kernels belong to the tenant, and go with it.
void api::aclnnFinalize() {}

}  // namespace npumux
