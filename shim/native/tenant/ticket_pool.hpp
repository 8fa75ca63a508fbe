// The slots in which threads wait for an event record or a reply. Its owner does the locking.
#pragma once

#include <optional>
#include <vector>

#include "base/error.hpp"
#include "protocol.hpp"

namespace npumux {

class TicketPool {
 public:
  // One slot, held for as long as this object lives. A request carries its id, and the answer
  // with that id is put in it.
  class Ticket {
   public:
    explicit Ticket(TicketPool& pool) : pool_(pool), id_(pool.take()) {}
    Ticket(const Ticket&) = delete;
    ~Ticket() { pool_.give_back(id_); }

    int64_t id() const { return id_; }
    std::optional<Reply>& answer() { return pool_.slots_[index(id_)].answer; }

   private:
    TicketPool& pool_;
    const int64_t id_;
  };

  // An answer to a wait that has timed out finds another id in its slot, and is dropped.
  void fill(Reply answer) {
    Slot& slot = slots_.at(index(answer.ticket));
    if (slot.id == answer.ticket) slot.answer = std::move(answer);
  }

 private:
  struct Slot {
    int64_t id;
    std::optional<Reply> answer;
  };

  static size_t index(int64_t id) { return static_cast<size_t>(id % WAITS_PER_TENANT); }

  int64_t take() {
    if (free_.empty()) {
      if (slots_.size() == WAITS_PER_TENANT) {
        fail(ACL_ERROR_RT_OVER_LIMIT, "more than ", WAITS_PER_TENANT, " threads are waiting");
      }
      free_.reserve(slots_.size() + 1);
      return slots_.emplace_back(Slot{static_cast<int64_t>(slots_.size()), {}}).id;
    }
    const size_t reused = free_.back();
    free_.pop_back();
    return slots_[reused].id;
  }

  void give_back(int64_t id) {
    slots_[index(id)] = {id + WAITS_PER_TENANT, {}};
    free_.push_back(index(id));
  }

  std::vector<Slot> slots_;
  std::vector<size_t> free_;
};

}  // namespace npumux
