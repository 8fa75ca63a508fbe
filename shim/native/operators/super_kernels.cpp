// Marking scopes in a capture, and fusing them.
#include "base/registry.hpp"
#include "tenant/process.hpp"

namespace npumux {
namespace {

void mark(Function function, const char* name, aclrtStream stream) {
  const Bytes text{name ? std::string(name, strnlen(name, SCOPE_NAME_BYTES + 1)) : ""};
  tenant()->call(function, name != nullptr, text, stream);
}

}  // namespace

void api::aclskScopeBegin(const char* scopeName, aclrtStream stream) {
  mark(Function::aclskScopeBegin, scopeName, stream);
}

void api::aclskScopeEnd(const char* scopeName, aclrtStream stream) {
  mark(Function::aclskScopeEnd, scopeName, stream);
}

void api::aclskOptimize(aclmdlRI model, aclskOptions* options) {
  const aclskOptions given = options ? *options : aclskOptions{};
  const auto list = Values::each(copy_array(given.options, given.numOptions, "options"));
  const bool keeps_apart = tenant()->call(Function::check_super_kernel_options, list).first<bool>();
  int64_t next = 0;
  do {
    tenant()->call(Function::aclskOptimize, model, keeps_apart, next).store(&next);
  } while (next != 0);
}

}  // namespace npumux
