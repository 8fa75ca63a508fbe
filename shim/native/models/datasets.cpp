#include "models/datasets.hpp"

#include "tenant/process.hpp"

namespace npumux {

void Dataset::Entry::describe(const TensorDesc& value) {
  if (desc) {
    *TensorDescs::get(desc.get()) = value;
  } else {
    desc.reset(TensorDescs::add(value), TensorDescs::discard);
  }
}

Dataset::Notes::Notes(Tenant& self, size_t outputs)
    : words(outputs * (2 + TENSOR_RANK)), block(self, words * sizeof(int64_t)) {
  self.call(Function::aclrtCreateEventExWithFlag, ACL_EVENT_SYNC).store(&written);
}

Dataset::Notes::~Notes() { send_if_attached(block.owner(), Discard{as_number(written), {}}); }

std::vector<int64_t> Dataset::Notes::facts() const {
  std::vector<int64_t> facts(words);
  std::memcpy(facts.data(), block.data(), words * sizeof(int64_t));
  return facts;
}

Dataset::Entry& Dataset::at(size_t index) {
  if (index < entries.size()) return entries[index];
  fail(ACL_ERROR_INVALID_PARAM, "index is ", index, ", and there are ", entries.size(), " buffers");
}

void Dataset::describe(const std::vector<int64_t>& facts) {
  size_t next = 0;
  for (Entry& entry : entries) {
    TensorDesc desc{static_cast<aclDataType>(facts.at(next++)), ACL_FORMAT_ND, {}};
    for (int64_t rank = facts.at(next++); rank > 0; --rank) desc.dims.push_back(facts.at(next++));
    entry.describe(desc);
  }
  has_unread_notes = false;
}

void api::aclmdlAddDatasetBuffer(aclmdlDataset* dataset, aclDataBuffer* buffer) {
  DataBuffers::get(buffer);
  Datasets::get(dataset)->entries.push_back({buffer});
}

void api::aclmdlSetDatasetTensorDesc(aclmdlDataset* handle, aclTensorDesc* desc, size_t index) {
  const auto dataset = Datasets::get(handle);
  Dataset::Entry& entry = dataset->at(index);
  desc ? entry.describe(*TensorDescs::get(desc)) : entry.desc.reset();
}

aclTensorDesc* api::aclmdlGetDatasetTensorDesc(const aclmdlDataset* handle, size_t index) {
  const auto dataset = Datasets::get(handle);
  if (dataset->has_unread_notes) {
    api::aclrtSynchronizeEvent(dataset->notes->written);
    dataset->describe(dataset->notes->facts());
  }
  return dataset->at(index).desc.get();
}

}  // namespace npumux
