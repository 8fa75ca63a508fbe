#include "transport/lane.hpp"

#include <fcntl.h>

#include <cstdlib>

#include "base/error.hpp"

namespace npumux {
namespace {

int64_t patience() {
  const char* const text = std::getenv("NPUMUX_LANE_AFTER");
  return text == nullptr ? LANE_AFTER : std::strtoll(text, nullptr, 10);
}

}  // namespace

Lane::Lane(const zmq::Context& context, UniqueFd listener)
    : socket_(context, std::move(listener), zmq::Type::router), patience_(patience()) {}

void Lane::count_launch(int64_t stream) {
  ++launches_;
  stream_ = stream;
}

bool Lane::is_wanted_for(const Follow& request) {
  streak_ = std::exchange(launches_, 0) == 1 && stream_ == request.target ? streak_ + 1 : 0;
  if (patience_ <= 0 || streak_ == 0 || streak_ % patience_ != 0) return false;
  // ZeroMQ's thread will need a descriptor for the engine, and must not take a standard one.
  return UniqueFd(fcntl(fd(), F_DUPFD_CLOEXEC, 0)).get() > STDERR_FILENO;
}

// If anything else has gone to the daemon since, a launch on the lane could overtake it.
void Lane::open(const LaneOpened& notice) {
  if (notice.ticket == asking_ticket_) open_ = notice;
}

bool Lane::send(const Launches& held, const Follow& request) {
  if (held.kernels.size() != 1 || held.stream != request.target || !is_free_for(held.stream)) {
    return false;
  }
  LaneLaunch launch{open_->number,     held.stream,     held.kernels[0],
                    held.addresses[0], held.scalars[0], held.origin};
  if (!socket_.send_to(to_text(open_->engine), encode(launch))) return false;
  sent_ = {std::move(launch), request};
  launches_ = 0;
  return true;
}

// An engine answers with the launch's number. An answer that comes after `leave` is dropped.
std::optional<int64_t> Lane::receive() {
  for (std::string answer; socket_.receive(answer); answer.clear()) {
    if (sent_ && answer == to_text(sent_->launch.number)) {
      ++open_->number;
      return std::exchange(sent_, {})->request.ticket;
    }
  }
  return std::nullopt;
}

std::optional<Lane::Sent> Lane::leave() {
  asking_ticket_.reset();
  open_.reset();
  return std::exchange(sent_, {});
}

}  // namespace npumux
