"""The C++ overloads of `acl_rt_api.h`, each with the call of a C function that it stands for.

Those of the vendor's that only convert a pointer to `void*` are left out: C++ does that unasked.
"""

# One overload a line keeps the table searchable.
# ruff: noqa: E501
# fmt: off

import re

from .declarations import CppOnly

_BATCH = "T** dsts, size_t* destMaxs, U** srcs, size_t* sizes, size_t numBatches"
_COPIES = "(void**)dsts, destMaxs, (void**)srcs, sizes, numBatches"
_ATTRIBUTES = {
    "aclrtMemcpyBatchAttr attr": "&attr, &first, 1",
    "aclrtMemcpyBatchAttr* attrs, size_t* attrsIndexes, size_t numAttrs": "attrs, attrsIndexes, numAttrs",
}
"""A batch of copies has one set of attributes for all, or an array of them."""
_PREFETCH = "const T** ptrs, size_t* sizes, size_t count"
_SPAN = "size_t count, size_t offset, aclrtMemcpyKind kind"

_OVERLOADS = {
    "aclrtSynchronizeDevice(int32_t timeout)": "aclrtSynchronizeDeviceWithTimeout(timeout)",
    "aclrtSynchronizeStream(aclrtStream stream, int32_t timeout)": "aclrtSynchronizeStreamWithTimeout(stream, timeout)",
    "aclrtSynchronizeEvent(aclrtEvent event, int32_t timeout)": "aclrtSynchronizeEventWithTimeout(event, timeout)",
    "aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event, int32_t timeout)": "aclrtStreamWaitEventWithTimeout(stream, event, timeout)",
    "aclrtCreateStream(aclrtStream* stream, uint32_t priority, uint32_t flag)": "aclrtCreateStreamWithConfig(stream, priority, flag)",
    "aclrtCreateEvent(aclrtEvent* event, uint32_t flag)": "aclrtCreateEventExWithFlag(event, flag)",
    "aclrtSetOpExecuteTimeOut(uint64_t timeout, uint64_t* actualTimeout)": "aclrtSetOpExecuteTimeOutV2(timeout, actualTimeout)",
    "aclrtMalloc(T** ptr, size_t size, aclrtMallocConfig* cfg = nullptr)": "aclrtMallocWithCfg((void**)ptr, size, ACL_MEM_MALLOC_HUGE_FIRST, cfg)",
    "aclrtMalloc(T** ptr, size_t size, aclrtMemMallocPolicy policy, aclrtMallocConfig* cfg = nullptr)": "aclrtMallocWithCfg((void**)ptr, size, policy, cfg)",
    "aclrtMallocHost(T** ptr, size_t size, aclrtMallocConfig* cfg = nullptr)": "aclrtMallocHostWithCfg((void**)ptr, size, cfg)",
    "aclrtHostRegister(T* ptr, uint64_t size, aclrtHostRegisterType type, T** devPtr)": "aclrtHostRegister((void*)ptr, size, type, (void**)devPtr)",
    "aclrtHostRegister(T* ptr, uint64_t size, uint32_t flag)": "aclrtHostRegisterV2(ptr, size, flag)",
    "aclrtHostGetDevicePointer(T* pHost, T** pDevice, uint32_t flag)": "aclrtHostGetDevicePointer((void*)pHost, (void**)pDevice, flag)",
    **{
        f"aclrtMemcpyBatch{name}({_BATCH}, {attributes}, {rest})": f"aclrtMemcpyBatch{target}({_COPIES}, {passed}{tail})"
        for attributes, passed in _ATTRIBUTES.items()
        for name, rest, target, tail in (
            ("", "size_t* = nullptr", "V2", ""),
            ("Async", "aclrtStream stream", "AsyncV2", ", stream"),
            ("Async", "size_t* failIndex, aclrtStream stream", "Async", ", failIndex, stream"),
        )
    },
    "aclrtMemAllocManaged(T** ptr, size_t size, uint32_t flags = ACL_RT_MEM_ATTACH_GLOBAL)": "aclrtMemAllocManaged((void**)ptr, size, flags)",
    f"aclrtMemManagedPrefetchBatchAsync({_PREFETCH}, aclrtMemManagedLocation loc, uint64_t flags, aclrtStream stream)": "aclrtMemManagedPrefetchBatchAsync((const void**)ptrs, sizes, count, &loc, &first, 1, flags, stream)",
    f"aclrtMemManagedPrefetchBatchAsync({_PREFETCH}, aclrtMemManagedLocation* locs, size_t* indexes, size_t numLocs, uint64_t flags, aclrtStream stream)": "aclrtMemManagedPrefetchBatchAsync((const void**)ptrs, sizes, count, locs, indexes, numLocs, flags, stream)",
    "aclrtGetSymbolAddress(const T& symbol, void** devPtr)": "aclrtGetSymbolAddress((const void*)&symbol, devPtr)",
    "aclrtGetSymbolSize(const T& symbol, size_t* size)": "aclrtGetSymbolSize((const void*)&symbol, size)",
    f"aclrtMemcpyFromSymbol(void* dst, size_t dstMax, const T& symbol, {_SPAN})": "aclrtMemcpyFromSymbol(dst, dstMax, (const void*)&symbol, count, offset, kind)",
    f"aclrtMemcpyFromSymbolAsync(void* dst, size_t dstMax, const T& symbol, {_SPAN}, aclrtStream stream)": "aclrtMemcpyFromSymbolAsync(dst, dstMax, (const void*)&symbol, count, offset, kind, stream)",
    f"aclrtMemcpyToSymbol(const T& symbol, const void* src, {_SPAN})": "aclrtMemcpyToSymbol((const void*)&symbol, src, count, offset, kind)",
    f"aclrtMemcpyToSymbolAsync(const T& symbol, const void* src, {_SPAN}, aclrtStream stream)": "aclrtMemcpyToSymbolAsync((const void*)&symbol, src, count, offset, kind, stream)",
}


def _definition(signature: str, call: str) -> str:
    types = ", ".join(f"typename {each}" for each in "TU" if re.search(rf"\b{each}\b", signature))
    template = f"template <{types}>\n" if types else ""
    first = "  size_t first = 0;\n" if "&first" in call else ""
    return f"{template}static inline aclError {signature} {{\n{first}  return ::{call};\n}}\n"


OVERLOADS = CppOnly("\n".join(_definition(*each) for each in _OVERLOADS.items()))
