// What the shim tells the checker that the daemon cannot see. Unchecked tenants send none of it.
#pragma once

#include "tenant/tenant.hpp"

namespace npumux {

// Reports a finding about the current call. `kind` is a value of the protocol's FindingKind.
void complain(Tenant& self, const char* kind, std::string operation, std::string message,
              std::string advice);

// Reports that this thread writes device memory through its mapping.
void report_upload(Tenant& self, int64_t address, size_t size);

// Fills a new block with bytes that are NaN in every float type, and -1 in every signed integer.
void poison(const Tenant& self, char* data, size_t size);

}  // namespace npumux
