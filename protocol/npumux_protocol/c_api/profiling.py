"""The profilers' interfaces: `aclprof`, which writes files, and the part of MSPTI for kernels."""

# ruff: noqa: E501

from .declarations import Callback, Declaration, Enumeration, Record, listed, shim

_PACKED = "struct __attribute__((packed, aligned(8)))"
_FAILED = "MSPTI_ERROR_INNER"

ACLPROF = (
    shim("aclError aclprofInit(const char* profilerResultPath, size_t length)"),
    shim("aclError aclprofFinalize()"),
    shim("aclprofConfig* aclprofCreateConfig(uint32_t* deviceIdList, uint32_t deviceNums, aclprofAicoreMetrics aicoreMetrics, nullable const aclprofAicoreEvents* aicoreEvents, uint64_t dataTypeConfig)"),
    shim("aclError aclprofDestroyConfig(const aclprofConfig* profilerConfig)"),
    shim("aclError aclprofStart(const aclprofConfig* profilerConfig)"),
    shim("aclError aclprofStop(const aclprofConfig* profilerConfig)"),
)  # fmt: skip

MSPTI_TYPES: tuple[Declaration, ...] = (
    Enumeration("msptiResult", listed("MSPTI_", "SUCCESS ERROR_INVALID_PARAMETER ERROR_MAX_LIMIT_REACHED=3 ERROR_INNER=999")),
    Enumeration("msptiActivityKind", listed("MSPTI_ACTIVITY_KIND_", "INVALID MARKER KERNEL API HCCL MEMORY MEMSET MEMCPY EXTERNAL_CORRELATION COMMUNICATION ACL_API NODE_API RUNTIME_API")),
    Record("msptiActivity", "msptiActivityKind kind;", _PACKED),
    Record("msptiActivityKernel", "msptiActivityKind kind; uint64_t start; uint64_t end; struct { uint32_t deviceId; uint32_t streamId; } ds; uint64_t correlationId; const char* type; const char* name;", _PACKED),
    Callback("msptiBuffersCallbackRequestFunc", "void", "uint8_t** buffer, size_t* size, size_t* maxNumRecords"),
    Callback("msptiBuffersCallbackCompleteFunc", "void", "uint8_t* buffer, size_t size, size_t validSize"),
)  # fmt: skip

MSPTI = (
    shim("msptiResult msptiActivityRegisterCallbacks(msptiBuffersCallbackRequestFunc funcBufferRequested, msptiBuffersCallbackCompleteFunc funcBufferCompleted)", on_failure=_FAILED),
    shim("msptiResult msptiActivityEnable(msptiActivityKind kind)", on_failure=_FAILED),
    shim("msptiResult msptiActivityDisable(msptiActivityKind kind)", on_failure=_FAILED),
    shim("msptiResult msptiActivityFlushAll(uint32_t flag)", on_failure=_FAILED),
    shim("msptiResult msptiActivityGetNextRecord(uint8_t* buffer, size_t validBufferSizeBytes, msptiActivity** record)", on_failure=_FAILED),
)  # fmt: skip
