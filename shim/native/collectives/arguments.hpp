// Reads those arguments of HCCL's functions whose length their types do not give.
#pragma once

#include "base/registry.hpp"
#include "tenant/process.hpp"

namespace npumux {

// The part of a config that the program's own header knew of. It is empty if there is no config.
Bytes config_bytes(const HcclCommConfig* config);

// An environment variable as it is now. Programs often set HCCL's after their first ACL call.
Bytes variable(const char* name);

// Calls a function that makes a communicator, with the config and the timeouts after its arguments.
template <class... Arguments>
Values join_ranks(Function function, const HcclCommConfig* config, const Arguments&... arguments) {
  return tenant()->call(function, arguments..., config_bytes(config),
                        variable("HCCL_CONNECT_TIMEOUT"), variable("HCCL_EXEC_TIMEOUT"));
}

// Arrays that have a number for each rank, one after another.
std::vector<uint64_t> per_rank(HcclComm comm, std::initializer_list<const void*> arrays);

// A matrix that has a number for each pair of ranks.
std::vector<uint64_t> per_pair(HcclComm comm, const void* matrix);

}  // namespace npumux
