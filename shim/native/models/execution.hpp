// One execution of a model. The daemon checks it against the model's description.
#pragma once

#include <functional>

#include "models/datasets.hpp"
#include "models/models.hpp"

namespace npumux {

class Execution {
 public:
  Execution(uint32_t model, const aclmdlDataset* inputs, aclmdlDataset* outputs);

  // Outputs that have no memory are given some, which the program frees.
  void run_now();
  void queue(aclrtStream stream);
  // For the `npumux` package: the inputs' shapes choose the gear, and outputs are allocated.
  void queue_and_allocate(aclrtStream stream);

 private:
  using Allocate = std::function<DataBuffer(size_t size, const Port& port)>;
  using Send = std::function<void(const Kernel&, const std::vector<int64_t>&, const Bytes&)>;

  void run(const Allocate& allocate, const Send& send);
  bool allocate_outputs(const Allocate& allocate);
  void read_gear();
  void queue_on(aclrtStream stream, const Kernel& kernel, const std::vector<int64_t>& addresses,
                const Bytes& scalars);

  std::shared_ptr<Tenant> self_;
  std::shared_ptr<Model> model_;
  std::shared_ptr<Dataset> inputs_;
  std::shared_ptr<Dataset> outputs_;
  ModelCall call_;
  std::vector<int64_t> input_addresses_;
};

// Writes a gear into the dataset's input at `index`, for the next execution.
void set_gear(uint32_t model, aclmdlDataset*, size_t index, int64_t kind,
              const std::vector<int64_t>&);

}  // namespace npumux
