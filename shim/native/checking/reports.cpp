#include "checking/reports.hpp"

#include "tenant/launch.hpp"
#include "tenant/process.hpp"

namespace npumux {
namespace {

// Poison makes pages resident, and a program may allocate far more than the host has.
constexpr size_t POISONED_BYTES = 64 << 20;

}  // namespace

void complain(Tenant& self, const char* kind, std::string operation, std::string message,
              std::string advice) {
  if (!self.is_checked()) return;
  self.report(Complaint{kind, std::move(operation), std::move(message), std::move(advice)});
}

void report_upload(Tenant& self, int64_t address, size_t size) {
  if (!self.is_checked()) return;
  self.report(
      PlainTransfer{KERNEL_COPY, as_bytes({address, 0}), Values::of(size, 1, 0, 0).sealed()});
}

void poison(const Tenant& self, char* data, size_t size) {
  if (self.is_checked()) std::memset(data, 0xFF, std::min(size, POISONED_BYTES));
}

extern "C" int npumux_is_checked() { return asks_for_check(); }

extern "C" void npumux_complain(const char* kind, const char* operation, const char* message,
                                const char* advice) {
  if (!asks_for_check()) return;
  const CallScope scope;
  ignoring_errors([&] { complain(*tenant(), kind, operation, message, advice); });
}

}  // namespace npumux
