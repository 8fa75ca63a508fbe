#include "images/images.hpp"

#include "memory/transfer.hpp"
#include "models/datasets.hpp"
#include "models/models.hpp"
#include "tenant/launch.hpp"
#include "tenant/process.hpp"

namespace npumux {
namespace {

// Queues a step, given the buffer of each of its operands.
void queue(const ImageCall& call, std::initializer_list<const void*> buffers, aclrtStream stream) {
  const auto self = tenant();
  const auto kernel = self->kernel(call);
  std::vector<int64_t> addresses;
  for (const void* buffer : buffers) {
    require(buffer, "a picture's data");
    addresses.push_back(as_number(buffer) + kernel->facts.at(addresses.size()));
  }
  launch(*self, *kernel, addresses, {}, stream);
}

// Memory for the results of the stream's next command. A replay would find it freed.
std::shared_ptr<DeviceBlock> notes_for(aclrtStream stream) {
  const auto self = tenant();
  const Target target = self->target(stream);
  if (target.may_capture) self->call(Function::check_uncaptured, target.stream);
  const auto notes = std::make_shared<DeviceBlock>(*self, IMAGE_NOTES_BYTES);
  std::memset(notes->data(), 0, IMAGE_NOTES_BYTES);
  notes->use_on(target.stream);
  return notes;
}

}  // namespace

std::shared_ptr<PictureDesc> picture(const acldvppPicDesc* handle) {
  const auto desc = Pictures::get(handle);
  const auto notes = std::atomic_load(&desc->notes);
  const auto* const words = notes ? reinterpret_cast<const int64_t*>(notes->data()) : nullptr;
  if (words != nullptr && __atomic_load_n(words, __ATOMIC_ACQUIRE) != 0) {
    static_cast<Picture&>(*desc) = {words[1], words[2], words[3], words[4], words[5], words[6]};
    std::atomic_store(&desc->notes, {});
  }
  return desc;
}

acldvppBatchPicDesc* api::acldvppCreateBatchPicDesc(uint32_t batchSize) {
  PictureBatch batch{decltype(batch.pictures)(batch_size(batchSize))};
  for (auto& each : batch.pictures) each.reset(Pictures::add({}), Pictures::discard);
  return PictureBatches::add(std::move(batch));
}

JpegHeader inspect_jpeg(const void* data, uint32_t size, const Picture& target) {
  const auto self = tenant();
  const auto kernel = self->kernel(ImageCall{IMAGE_INSPECT, {}, {size}, target});
  const DeviceBlock file(*self, size), notes(*self, IMAGE_NOTES_BYTES);
  Copy(*self, as_pointer(file.address()), data, {size}).run_now();
  run_at_once(*self, *kernel, {file.address(), notes.address()});
  const auto header = unpack({notes.data(), IMAGE_NOTES_BYTES})->as<JpegHeader>();
  if (header.code != ACL_SUCCESS) fail(header.code, header.message);
  return header;
}

void api::acldvppJpegGetImageInfoV2(const void* data, uint32_t size, uint32_t* width,
                                    uint32_t* height, int32_t* components,
                                    acldvppJpegFormat* format) {
  const JpegHeader header = inspect_jpeg(data, size, {});
  Values::of(header.width, header.height, header.components, header.sampling)
      .store(width, height, components, format);
}

void api::acldvppJpegDecodeAsync(acldvppChannelDesc* channel, const void* data, uint32_t size,
                                 acldvppPicDesc* output, aclrtStream stream) {
  const auto target = picture(output);
  const auto notes = notes_for(stream);
  queue({IMAGE_DECODE, *Channels::get(channel), {size}, *target},
        {data, target->data, as_pointer(notes->address())}, stream);
  std::atomic_store(&target->notes, notes);
}

// As with the vendor, the file's size comes back by an asynchronous copy.
void api::acldvppJpegEncodeAsync(acldvppChannelDesc* channel, acldvppPicDesc* input,
                                 const void* data, uint32_t* size, acldvppJpegeConfig* config,
                                 aclrtStream stream) {
  const auto source = picture(input);
  const auto notes = notes_for(stream);
  const Copy size_back(*tenant(), size, as_pointer(notes->address()), {sizeof *size});
  if (size_back.target().is_on_device()) fail(ACL_ERROR_INVALID_PARAM, "size is not on the host");
  queue({IMAGE_ENCODE, *Channels::get(channel), *source, {*size}, JpegConfigs::get(config)->level},
        {source->data, source->data, data, as_pointer(notes->address())}, stream);
  size_back.queue(stream);
}

void resize(acldvppChannelDesc* channel, acldvppPicDesc* input, acldvppPicDesc* output,
            acldvppRoiConfig* crop, acldvppRoiConfig* paste, acldvppResizeConfig* config,
            aclrtStream stream) {
  const auto source = picture(input), target = picture(output);
  ImageCall call{IMAGE_RESIZE, *Channels::get(channel), *source, *target};
  if (config != nullptr) call.setting = ResizeConfigs::get(config)->interpolation;
  if (crop != nullptr) call.crop = *Areas::get(crop);
  if (paste != nullptr) call.paste = *Areas::get(paste);
  queue(call, {source->data, source->data, target->data, target->data}, stream);
}

void resize_batch(acldvppChannelDesc* channel, acldvppBatchPicDesc* inputs, uint32_t* counts,
                  uint32_t size, acldvppBatchPicDesc* outputs, acldvppRoiConfig** crops,
                  acldvppRoiConfig** pastes, acldvppResizeConfig* config, aclrtStream stream) {
  const auto sources = PictureBatches::get(inputs), targets = PictureBatches::get(outputs);
  size_t done = 0;
  for (size_t index = 0; index < batch_size(size); ++index) {
    acldvppPicDesc* const input = item(sources->pictures, index).get();
    for (const size_t end = done + counts[index]; done < end; ++done) {
      acldvppPicDesc* const output = item(targets->pictures, done).get();
      require(crops[done], "a crop area");
      if (pastes != nullptr) require(pastes[done], "a paste area");
      resize(channel, input, output, crops[done], pastes ? pastes[done] : nullptr, config, stream);
    }
  }
}

void api::aclmdlSetInputAIPP(uint32_t modelId, aclmdlDataset* dataset, size_t index,
                             const aclmdlAIPP* aippParmsSet) {
  std::string packed;
  pack_onto(packed, static_cast<const Aipp&>(*AippSets::get(aippParmsSet)));
  const auto model = loaded_model(modelId)->description;
  if (model->input(index).aipp != ACL_DYNAMIC_AIPP_NODE) {
    fail(ACL_ERROR_INVALID_PARAM, "input ", index, " is not " ACL_DYNAMIC_AIPP_NAME);
  }
  const auto buffer = DataBuffers::get(Datasets::get(dataset)->at(index).buffer);
  const auto size = static_cast<size_t>(model->input(index).size);
  if (packed.size() > size) fail(ACL_ERROR_INVALID_PARAM, "the batch is larger than the model's");
  packed.resize(size);
  api::aclrtMemcpy(buffer->data, buffer->size, packed.data(), size, ACL_MEMCPY_HOST_TO_DEVICE);
}

void api::aclmdlSetAIPPByInputIndex(uint32_t modelId, aclmdlDataset* dataset, size_t index,
                                    const aclmdlAIPP* aippParmsSet) {
  const Port port = loaded_model(modelId)->description->input(index);
  if (port.aipp != ACL_DATA_WITH_DYNAMIC_AIPP) {
    fail(ACL_ERROR_INVALID_PARAM, "input ", index, " has no dynamic AIPP");
  }
  api::aclmdlSetInputAIPP(modelId, dataset, static_cast<size_t>(port.aipp_input), aippParmsSet);
}

}  // namespace npumux
