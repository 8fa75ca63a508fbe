// The descriptors of DVPP and of dynamic AIPP. They only hold values, which the daemon checks.
#pragma once

#include "base/registry.hpp"
#include "memory/memory.hpp"

namespace npumux {

struct PictureDesc : Picture {
  static constexpr const char* KIND = "picture description";
  PictureDesc() { format = PIXEL_FORMAT_YUV_SEMIPLANAR_420; }
  void* data = nullptr;
  uint32_t ret_code = 0;
  std::shared_ptr<DeviceBlock> notes;  // Where a queued decoding is to describe its result.
};

struct PictureBatch {
  static constexpr const char* KIND = "batch of picture descriptions";
  std::vector<std::shared_ptr<acldvppPicDesc>> pictures;
};

struct ChannelDesc : ImageChannel {
  static constexpr const char* KIND = "channel description";
};

struct RoiConfig : Area {
  static constexpr const char* KIND = "ROI config";
};

struct ResizeConfig {
  static constexpr const char* KIND = "resize config";
  uint32_t interpolation = 0;
};

struct JpegConfig {
  static constexpr const char* KIND = "JPEG config";
  uint32_t level = 100;
};

struct AippSet : Aipp {
  static constexpr const char* KIND = "set of AIPP parameters";
};

using Pictures = Registry<acldvppPicDesc, PictureDesc>;
using PictureBatches = Registry<acldvppBatchPicDesc, PictureBatch>;
using Channels = Registry<acldvppChannelDesc, ChannelDesc>;
using Areas = Registry<acldvppRoiConfig, RoiConfig>;
using ResizeConfigs = Registry<acldvppResizeConfig, ResizeConfig>;
using JpegConfigs = Registry<acldvppJpegeConfig, JpegConfig>;
using AippSets = Registry<aclmdlAIPP, AippSet>;

inline size_t batch_size(uint64_t count) {
  if (count > 0 && count <= IMAGES_A_BATCH) return count;
  fail(ACL_ERROR_INVALID_PARAM, "batchSize is ", count, ", not from 1 to ", IMAGES_A_BATCH);
}

template <class Item>
Item& item(std::vector<Item>& batch, uint64_t index) {
  if (index < batch.size()) return batch[index];
  fail(ACL_ERROR_INVALID_PARAM, "there is no image ", index, " in a batch of ", batch.size());
}

inline std::vector<int64_t> if_on(bool is_on, const std::vector<int64_t>& values) {
  return is_on ? values : std::vector<int64_t>();
}

// A picture's description, with what a finished decoding has found.
std::shared_ptr<PictureDesc> picture(const acldvppPicDesc* handle);

// Has an engine read a JPEG's header. A `target` with a size asks what decoding to it needs.
JpegHeader inspect_jpeg(const void* data, uint32_t size, const Picture& target);

// The areas and the config may be null.
void resize(acldvppChannelDesc* channel, acldvppPicDesc* input, acldvppPicDesc* output,
            acldvppRoiConfig* crop, acldvppRoiConfig* paste, acldvppResizeConfig* config,
            aclrtStream stream);
void resize_batch(acldvppChannelDesc* channel, acldvppBatchPicDesc* inputs, uint32_t* counts,
                  uint32_t size, acldvppBatchPicDesc* outputs, acldvppRoiConfig** crops,
                  acldvppRoiConfig** pastes, acldvppResizeConfig* config, aclrtStream stream);

}  // namespace npumux
