// Marking scopes in a capture, and fusing them.
#include "base/registry.hpp"
#include "tenant/process.hpp"

namespace npumux {
namespace {

void mark(Function function, const char* name, aclrtStream stream) {
  const Bytes text{name ? std::string(name, strnlen(name, SCOPE_NAME_BYTES + 1)) : ""};
  tenant()->call(function, name != nullptr, text, stream);
}

// The other options tune code for the cores, and there is none here.
bool syncs_all(const aclskOptions* options) {
  bool result = false;
  if (options == nullptr) return result;
  for (const aclskOption& option : copy_array(options->options, options->numOptions, "options")) {
    if (option.optionType >= aclskOptionType::SK_OPTION_MAX) {
      fail(ACL_ERROR_INVALID_PARAM, static_cast<uint32_t>(option.optionType),
           " is not an aclskOptionType");
    }
    if (option.optionType == aclskOptionType::DEBUG_SYNC_ALL)
      result = option.debugSync.debugSyncAll;
  }
  return result;
}

}  // namespace

void api::aclskScopeBegin(const char* scopeName, aclrtStream stream) {
  mark(Function::aclskScopeBegin, scopeName, stream);
}

void api::aclskScopeEnd(const char* scopeName, aclrtStream stream) {
  mark(Function::aclskScopeEnd, scopeName, stream);
}

void api::aclskOptimize(aclmdlRI model, aclskOptions* options) {
  const bool keeps_apart = syncs_all(options);
  int64_t next = 0;
  do {
    tenant()->call(Function::aclskOptimize, model, keeps_apart, next).store(&next);
  } while (next != 0);
}

}  // namespace npumux
