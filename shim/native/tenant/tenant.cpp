#include "tenant/tenant.hpp"

#include <sys/syscall.h>

#include "memory/host_registration.hpp"
#include "tenant/process.hpp"

namespace npumux {

thread_local int64_t current_context = 0;
thread_local int64_t held_stream = 0;
thread_local uint32_t last_task = 0;

bool Tenant::synchronize(int64_t target, Deadline deadline) {
  if (held_stream != 0) {
    const auto held = look([](Mirror& mirror) { return mirror.stream(held_stream); });
    if (target == held_stream || target == held.context) {
      fail(ACL_ERROR_RT_PARAM_INVALID, "a callback cannot wait for the stream that waits for it");
    }
  }
  Follow request{0, target};
  std::optional<Reply> record = exchange(request, deadline);
  if (!record) {
    connection_.send(Unfollow{request.ticket});
    return false;
  }
  results_of(std::move(*record));
  return true;
}

bool Tenant::asks_for_blocking() {
  const char* const text = std::getenv("ASCEND_LAUNCH_BLOCKING");
  return text != nullptr && std::strtol(text, nullptr, 10) != 0;
}

void Tenant::finish_if_blocking(int64_t stream) {
  if (!is_blocking_ || held_stream != 0) return;
  try {
    synchronize(stream);
  } catch (const Error& error) {
    // A captured launch does not run now.
    if (error.code() != ACL_ERROR_RT_STREAM_CAPTURED) throw;
  }
}

std::shared_ptr<const Kernel> Tenant::remembered(Compile& request) {
  if (auto known = kernels_.find(request.spec.data)) return known;
  const auto kernel = compile(request);
  kernels_.add(std::move(request.spec.data), kernel);
  return kernel;
}

std::shared_ptr<const Kernel> Tenant::compile(Compile& request) {
  Kernel compiled{weak_from_this(), 0};
  results_of(*exchange(request, std::nullopt))
      .store(&compiled.id, &compiled.name, &compiled.spans, &compiled.facts);
  // The id is released only when no executor, and no launch on its way, can still use it.
  return std::shared_ptr<const Kernel>(new Kernel(std::move(compiled)), [](const Kernel* unused) {
    const std::unique_ptr<const Kernel> deleter(unused);
    const std::shared_ptr<Tenant> owner = unused->owner.lock();
    try {
      if (owner && !is_forked_child()) owner->connection_.send(Release{unused->id});
    } catch (const std::exception&) {
      // The daemon is gone, and the kernel with it.
    }
  });
}

Mirror::Context Tenant::context() {
  // Another thread may close the context between the daemon's answer and the next look.
  constexpr int ATTEMPTS = 100;
  for (int attempt = 0; attempt < ATTEMPTS; ++attempt) {
    const auto found = look([](Mirror& mirror) {
      const Mirror::Context* current = mirror.context(current_context);
      return current ? std::optional(*current) : std::nullopt;
    });
    if (found) return *found;
    call(Function::find_context);
  }
  fail(ACL_ERROR_RT_INTERNAL_ERROR, "the daemon names a context that it has not announced");
}

Target Tenant::target(aclrtStream stream) {
  const Mirror::Context current = context();
  const int64_t handle = stream ? as_number(stream) : current.default_stream;
  if (look([&](Mirror& mirror) { return mirror.stream(handle).context; }) != current.context) {
    fail(ACL_ERROR_RT_STREAM_CONTEXT, "stream ", Hex(handle), " is not in this thread's context");
  }
  if (current.failure) throw *current.failure;
  return {handle, current.device, current.is_capturing};
}

void Tenant::abandon() {
  connection_.abandon();
  make_private(mirror_.registrations);
}

char* Tenant::map_block(int64_t address) {
  const auto block = look([&](Mirror& mirror) { return mirror.block(address, 0, "the block"); });
  if (!look([&](Mirror& mirror) { return mirror.mapping(block.segment); })) {
    const UniqueFd file = connection_.open_segment(block.segment);
    const auto mapping = std::make_shared<Mapping>(file, block.segment_size);
    look([&](Mirror& mirror) { mirror.adopt(block, mapping); });
  }
  return look(
      [&](Mirror& mirror) { return mirror.locate(as_pointer(address), 0, "the block")->data; });
}

void Tenant::take_credit(int64_t stream) {
  std::unique_lock lock(mutex_);
  wait_until(lock, std::nullopt, [&] { return mirror_.stream(stream).credits > 0; });
  Mirror::Stream& found = mirror_.stream(stream);
  --found.credits;
  last_task = found.tasks++;
}

int64_t Tenant::origin() {
  thread_local const int64_t thread = syscall(SYS_gettid);
  return thread << 32 | last_task;
}

void Tenant::hear_more(std::unique_lock<std::mutex>& lock, Deadline deadline) {
  if (lost_) throw *lost_;
  if (is_receiving_) {
    deadline ? void(heard_.wait_until(lock, *deadline)) : heard_.wait(lock);
    return;
  }
  is_receiving_ = true;
  lock.unlock();
  std::vector<Notice> notices;
  std::optional<Error> lost;
  try {
    notices = connection_.receive(deadline);
  } catch (const Error& error) {
    lost = error;
  } catch (const std::exception& error) {
    lost = Error(ACL_ERROR_RT_INTERNAL_ERROR, join("a notice was lost: ", error.what()));
  }
  lock.lock();
  is_receiving_ = false;
  lost_ = lost;
  heard_.notify_all();
  for (Notice& notice : notices) {
    std::visit(
        [this](auto& each) {
          using Kind = std::decay_t<decltype(each)>;
          if constexpr (std::is_same_v<Kind, Reply>) {
            tickets_.fill(std::move(each));
          } else if constexpr (std::is_same_v<Kind, EventRecord>) {
            tickets_.fill({each.ticket, each.code, each.message, 0, Values::of(each.reached_ns)});
          } else {
            mirror_.apply(each);
          }
        },
        notice);
  }
}

Values Tenant::results_of(Reply reply) {
  if (reply.code != ACL_SUCCESS) fail(reply.code, reply.message);
  return std::move(reply.results);
}

}  // namespace npumux
