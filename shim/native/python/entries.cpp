// What the `npumux` package needs beyond ACL. It never uses or changes a thread's current context.
#include "base/boundary.hpp"
#include "base/registry.hpp"
#include "models/execution.hpp"
#include "python/signals.hpp"
#include "tenant/launch.hpp"
#include "tenant/process.hpp"

namespace npumux {
namespace {

struct HeldKernel {
  static constexpr const char* KIND = "kernel";
  std::shared_ptr<const Kernel> kernel;
};

using Kernels = Registry<void, HeldKernel>;

class InContextOf {
 public:
  InContextOf(Tenant& self, aclrtStream stream) : previous_(current_context) {
    current_context =
        self.look([&](Mirror& mirror) { return mirror.stream(as_number(stream)).context; });
  }
  InContextOf(const InContextOf&) = delete;
  ~InContextOf() { current_context = previous_; }

 private:
  int64_t previous_;
};

}  // namespace

extern "C" {

// Compiles a kernel. Its name and facts stay valid until the handle is released.
aclError npumux_compile(int64_t form, const char* spec, const void* const parts[], size_t count,
                        void** handle, const char** name, const int64_t** facts, size_t* length) {
  return guarded("compile", Codes::acl, [&] {
    const auto self = tenant();
    Compile request{0, {spec}, form, {}};
    for (const void* part : copy_array(parts, count, "parts")) {
      request.kernels.push_back(Kernels::get(part)->kernel->id_in(*self));
    }
    const auto kernel = self->compile(request);
    *handle = Kernels::add({kernel});
    *name = kernel->name.c_str();
    *facts = kernel->facts.data();
    *length = kernel->facts.size();
  });
}

void npumux_release(const void* handle) { Kernels::discard(handle); }

// Queues a kernel. `words` holds the operands' addresses, and then the events' handles.
aclError npumux_launch(const void* handle, const int64_t words[], size_t events,
                       aclrtStream stream) {
  begin_python_call();
  return guarded("launch", Codes::acl, [&] {
    const auto self = tenant();
    const auto kernel = Kernels::get(handle)->kernel;
    const InContextOf context(*self, stream);
    const int64_t* const end = words + kernel->spans.size();
    launch(*self, *kernel, {words, end}, as_bytes({end, end + events}), stream);
  });
}

aclError npumux_malloc_in_order(size_t size, aclrtStream stream, int64_t* address) {
  return guarded("malloc", Codes::acl,
                 [&] { *address = allocate_in_order(*tenant(), size, stream); });
}

aclError npumux_execute_model(uint32_t model, const aclmdlDataset* inputs, aclmdlDataset* outputs,
                              aclrtStream stream) {
  begin_python_call();
  return guarded("execute", Codes::acl, [&] {
    const InContextOf context(*tenant(), stream);
    Execution(model, inputs, outputs).queue_and_allocate(stream);
  });
}

// Finalizers call these two, so they wait for nothing and ignore errors.
void npumux_retire_model(uint32_t model, const int64_t streams[], size_t count) {
  ignoring_errors([&] { retire_model(model, copy_array(streams, count, "streams")); });
}

void npumux_discard(int64_t target, const int64_t streams[], size_t count) {
  ignoring_errors([&] { tenant()->send(Discard{target, copy_array(streams, count, "streams")}); });
}

// Sends a control request, without becoming a tenant. `values` alternates names and texts.
aclError npumux_order(const char* verb, const char* tenant, int64_t stream,
                      const char* const values[], size_t count) {
  return guarded("order", Codes::acl, [&] {
    Order order{verb, tenant, {}, stream};
    for (size_t at = 0; at + 1 < count; at += 2)
      order.values.push_back({values[at], {values[at + 1]}});
    const StandardDescriptorsReserved reserved;
    Control().ask<Granted>(order);
  });
}

int64_t npumux_context_of(aclrtStream stream) {
  return value_or<int64_t>("stream", 0, [&] {
    const InContextOf context(*tenant(), stream);
    return current_context;
  });
}

int64_t npumux_exchange_context(int64_t context) { return std::exchange(current_context, context); }

}  // extern "C"

}  // namespace npumux
