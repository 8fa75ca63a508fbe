"""The functions of DVPP's images and of dynamic AIPP. Most only read or set a descriptor's field."""

from ..names import snake_case
from .declarations import Function, shim


def _dvpp(prototype: str, body: str | None = None) -> Function:
    """pyACL's name follows from C's."""
    name = snake_case(shim(prototype).name.removeprefix("acldvpp"))
    return shim(prototype, f"media.dvpp_{name}", body=body)


def _destroyer(kind: str, registry: str) -> Function:
    return _dvpp(f"aclError acldvppDestroy{kind}(nullable acldvpp{kind}* handle)", f"handle && {registry}::remove(handle)")


def _field(kind: str, name: str, place: str, c_type: str = "uint32_t") -> tuple[Function, Function]:
    """A field's setter and getter. `place` gives the descriptor that a handle stands for."""
    field = f"{place}(handle)->{snake_case(name)}"
    return (
        _dvpp(f"aclError acldvppSet{kind}{name}(acldvpp{kind}* handle, {c_type} value)", f"{field} = value"),
        _dvpp(f"{c_type} acldvppGet{kind}{name}(const acldvpp{kind}* handle)", field),
    )


_EDGES = "uint32_t left, uint32_t right, uint32_t top, uint32_t bottom"
_FILE = "const void* data, uint32_t size"
_HEADER = "optional uint32_t* width, optional uint32_t* height, optional int32_t* components"
_CHANNEL, _STREAM = "acldvppChannelDesc* channelDesc", "nullable aclrtStream stream"
_ONE = "acldvppPicDesc* inputDesc, acldvppPicDesc* outputDesc"
_MANY = "acldvppBatchPicDesc* srcBatchPicDescs, uint32_t* roiNums, uint32_t size, acldvppBatchPicDesc* dstBatchPicDescs"
_RESIZINGS = {
    "Resize": ("resizeConfig",),
    "Crop": ("cropArea",),
    "CropResize": ("cropArea", "resizeConfig"),
    "CropAndPaste": ("cropArea", "pasteArea"),
    "CropResizePaste": ("cropArea", "pasteArea", "resizeConfig"),
}
"""These are one operation. They differ in which of its optional arguments they take."""


def _resizing(name: str, is_batch: bool) -> Function:
    parameters, arguments = [_CHANNEL, _MANY if is_batch else _ONE], []
    for each in ("cropArea", "pasteArea"):
        is_taken, each = each in _RESIZINGS[name], each + "s" * is_batch
        parameters += [f"acldvppRoiConfig*{'*' * is_batch} {each}"] * is_taken
        arguments.append(each if is_taken else "nullptr")
    has_config = "resizeConfig" in _RESIZINGS[name]
    parameters += [*["acldvppResizeConfig* resizeConfig"] * has_config, _STREAM]
    rest = f"{', '.join(arguments)}, {'resizeConfig' if has_config else 'nullptr'}, stream"
    one, many = "resize(channelDesc, inputDesc, outputDesc", "resize_batch(channelDesc, srcBatchPicDescs, roiNums, size, dstBatchPicDescs"
    return _dvpp(f"aclError acldvppVpc{'Batch' * is_batch}{name}Async({', '.join(parameters)})", f"{many if is_batch else one}, {rest})")


DVPP = (
    _dvpp("aclError acldvppMalloc(out void** devPtr, size_t size)", "api::aclrtMalloc(devPtr, size, ACL_MEM_MALLOC_HUGE_FIRST)"),
    _dvpp("aclError acldvppFree(void* devPtr)", "tenant()->call(Function::aclrtFree, devPtr)"),
    # Channels
    _dvpp("acldvppChannelDesc* acldvppCreateChannelDesc()", "Channels::add({{DVPP_CHNMODE_VPC | DVPP_CHNMODE_JPEGD | DVPP_CHNMODE_JPEGE}})"),
    _destroyer("ChannelDesc", "Channels"),
    _dvpp(f"aclError acldvppSetChannelDescMode({_CHANNEL}, uint32_t mode)", "Channels::get(channelDesc)->mode = mode"),
    _dvpp(f"aclError acldvppCreateChannel({_CHANNEL})", "tenant()->context(), Channels::get(channelDesc)->is_open = true"),
    _dvpp(f"aclError acldvppDestroyChannel({_CHANNEL})", "Channels::get(channelDesc)->is_open = false"),
    # Pictures
    _dvpp("acldvppPicDesc* acldvppCreatePicDesc()", "Pictures::add({})"),
    _destroyer("PicDesc", "Pictures"),
    _dvpp("aclError acldvppSetPicDescData(acldvppPicDesc* handle, void* value)", "picture(handle)->data = value"),
    _dvpp("void* acldvppGetPicDescData(const acldvppPicDesc* handle)", "picture(handle)->data"),
    *_field("PicDesc", "Format", "picture", "acldvppPixelFormat"),
    *(each for name in ("Size", "Width", "Height", "WidthStride", "HeightStride", "RetCode") for each in _field("PicDesc", name, "picture")),
    _dvpp("acldvppBatchPicDesc* acldvppCreateBatchPicDesc(uint32_t batchSize)"),
    _destroyer("BatchPicDesc", "PictureBatches"),
    _dvpp("acldvppPicDesc* acldvppGetPicDesc(acldvppBatchPicDesc* batchPicDesc, uint32_t index)", 'item(PictureBatches::get(batchPicDesc)->pictures, index).get()'),
    # Settings
    _dvpp(f"acldvppRoiConfig* acldvppCreateRoiConfig({_EDGES})", "Areas::add({{left, right, top, bottom}})"),
    _destroyer("RoiConfig", "Areas"),
    _dvpp(f"aclError acldvppSetRoiConfig(acldvppRoiConfig* handle, {_EDGES})", "*Areas::get(handle) = {{left, right, top, bottom}}"),
    *(_field("RoiConfig", name, "Areas::get")[0] for name in ("Left", "Right", "Top", "Bottom")),
    _dvpp("acldvppResizeConfig* acldvppCreateResizeConfig()", "ResizeConfigs::add({})"),
    _destroyer("ResizeConfig", "ResizeConfigs"),
    *_field("ResizeConfig", "Interpolation", "ResizeConfigs::get"),
    _dvpp("acldvppJpegeConfig* acldvppCreateJpegeConfig()", "JpegConfigs::add({})"),
    _destroyer("JpegeConfig", "JpegConfigs"),
    *_field("JpegeConfig", "Level", "JpegConfigs::get"),
    # JPEG
    _dvpp(f"aclError acldvppJpegGetImageInfo({_FILE}, {_HEADER})", "api::acldvppJpegGetImageInfoV2(data, size, width, height, components, nullptr)"),
    _dvpp(f"aclError acldvppJpegGetImageInfoV2({_FILE}, {_HEADER}, optional acldvppJpegFormat* format)"),
    _dvpp(f"aclError acldvppJpegPredictDecSize({_FILE}, acldvppPixelFormat outputPixelFormat, out uint32_t* decSize)", "*decSize = uint32_t(inspect_jpeg(data, size, {1, outputPixelFormat}).decoded_bytes)"),
    _dvpp("aclError acldvppJpegPredictEncSize(const acldvppPicDesc* inputDesc, const acldvppJpegeConfig* config, out uint32_t* size)", "*size = uint32_t(tenant()->kernel(ImageCall{IMAGE_SIZE_FILE, {}, *picture(inputDesc), {}, JpegConfigs::get(config)->level})->facts.at(0))"),
    _dvpp(f"aclError acldvppJpegDecodeAsync({_CHANNEL}, {_FILE}, acldvppPicDesc* outputDesc, {_STREAM})"),
    _dvpp(f"aclError acldvppJpegEncodeAsync({_CHANNEL}, acldvppPicDesc* inputDesc, const void* data, uint32_t* size, acldvppJpegeConfig* config, {_STREAM})"),
    # Cropping, resizing and pasting
    *(_resizing(name, is_batch=False) for name in _RESIZINGS),
    *(_resizing(name, is_batch=True) for name in _RESIZINGS if name != "Resize"),
)


def _aipp(name: str, python: str, parameters: str, body: str) -> Function:
    return shim(f"aclError aclmdlSetAIPP{name}(aclmdlAIPP* aippParmsSet, {parameters})", f"mdl.set_aipp_{python}", body=body)


def _listed(c_type: str, names: str) -> tuple[str, str]:
    """Parameters of one type, as a prototype has them and as a call does."""
    return ", ".join(f"{c_type} {name}" for name in names.split()), ", ".join(names.split())


_WHOLE = "AippSets::get(aippParmsSet)->"
_IMAGE = f"item({_WHOLE}images, batchIndex)."
_MATRIX = _listed("int16_t", " ".join(f"r{row}c{column}" for row in "012" for column in "012"))
_BIASES = _listed("uint8_t", " ".join(f"{end}Bias{row}" for end in ("output", "input") for row in "012"))
_CROP = _listed("int32_t", "left top width height")
_PADDING = _listed("int32_t", "top bottom left right")
_SCALING = _listed("int32_t", "inputWidth inputHeight outputWidth outputHeight")


def _by_channel(name: str, c_type: str, field: str) -> Function:
    parameters, values = _listed(c_type, "chn0 chn1 chn2 chn3")
    return _aipp(name, snake_case(name), f"{parameters}, uint64_t batchIndex", f"{_IMAGE}{field} = {{{values}}}")


_FEEDING = "uint32_t modelId, aclmdlDataset* dataset, size_t index, const aclmdlAIPP* aippParmsSet"

AIPP = (
    shim("aclmdlAIPP* aclmdlCreateAIPP(uint64_t batchSize)", "mdl.create_aipp", body="AippSets::add({{std::vector<AippImage>(batch_size(batchSize))}})"),
    shim("aclError aclmdlDestroyAIPP(const aclmdlAIPP* aippParmsSet)", "mdl.destroy_aipp", body="AippSets::remove(aippParmsSet)"),
    shim("aclError aclmdlGetAippDataSize(uint64_t batchSize, out size_t* size)", "mdl.get_aipp_data_size", body="*size = (batch_size(batchSize) + 1) * AIPP_BYTES_AN_IMAGE"),
    _aipp("InputFormat", "input_format", "aclAippInputFormat inputFormat", f"{_WHOLE}format = inputFormat"),
    _aipp("SrcImageSize", "src_image_size", "int32_t width, int32_t height", f"{_WHOLE}source_size = {{width, height}}"),
    _aipp("CscParams", "csc_params", f"int8_t isOn, {_MATRIX[0]}, {_BIASES[0]}", f"{_WHOLE}colours = if_on(isOn, {{{_MATRIX[1]}, {_BIASES[1]}}})"),
    _aipp("RbuvSwapSwitch", "rbuv_swap_switch", "int8_t isOn", f"{_WHOLE}swaps_colours = isOn"),
    _aipp("AxSwapSwitch", "ax_swap_switch", "int8_t isOn", f"{_WHOLE}swaps_alpha = isOn"),
    _aipp("ScfParams", "scf_params", f"int8_t isOn, {_SCALING[0]}, uint64_t batchIndex", f"{_IMAGE}resizes = isOn"),
    _aipp("CropParams", "crop_params", f"int8_t isOn, {_CROP[0]}, uint64_t batchIndex", f"{_IMAGE}crop = if_on(isOn, {{{_CROP[1]}}})"),
    _aipp("PaddingParams", "padding_params", f"int8_t isOn, {_PADDING[0]}, uint64_t batchIndex", f"{_IMAGE}padding = if_on(isOn, {{{_PADDING[1]}}})"),
    _by_channel("DtcPixelMean", "int16_t", "mean"),
    _by_channel("DtcPixelMin", "float", "minimum"),
    _by_channel("PixelVarReci", "float", "scale"),
    shim(f"aclError aclmdlSetInputAIPP({_FEEDING})", "mdl.set_input_aipp"),
    shim(f"aclError aclmdlSetAIPPByInputIndex({_FEEDING})", "mdl.set_aipp_by_input_index"),
)
