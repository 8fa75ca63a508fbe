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
  // It waits only if it cannot otherwise allocate the outputs.
  void run_plainly(aclrtStream stream);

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

}  // namespace npumux
