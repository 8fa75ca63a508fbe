// A model's inputs, or its outputs: data buffers, each with a tensor descriptor if it has a shape.
#pragma once

#include "memory/memory.hpp"
#include "operators/descriptors.hpp"

namespace npumux {

class Dataset {
 public:
  static constexpr const char* KIND = "dataset";

  struct Entry {
    aclDataBuffer* buffer;
    std::shared_ptr<aclTensorDesc> desc{};  // The dataset's own copy.

    void describe(const TensorDesc& value);
  };

  // Device memory in which an engine writes the output shapes that are known only after a run.
  struct Notes {
    Notes(Tenant& self, size_t outputs);
    ~Notes();

    std::vector<int64_t> facts() const;

    size_t words;
    DeviceBlock block;
    aclrtEvent written = nullptr;  // Recorded after the run.
  };

  Entry& at(size_t index);

  // Sets each entry's descriptor from a flat list of each output's dtype, rank and dims.
  void describe(const std::vector<int64_t>& facts);

  std::vector<Entry> entries;
  std::shared_ptr<Notes> notes;
  bool has_unread_notes = false;
};

using Datasets = Registry<aclmdlDataset, Dataset>;

}  // namespace npumux
