"""The ACL functions, by header. `declarations.Parameter` explains the marks in a prototype."""

from .declarations import Function, Home, both, daemon, shim
from .hccl import COLLECTIVES, COMMUNICATORS
from .media import AIPP, DVPP
from .profiling import ACLPROF, MSPTI

BASE_RT = (
    shim("aclDataBuffer* aclCreateDataBuffer(nullable void* data, size_t size)", "create_data_buffer", body="DataBuffers::add({data, size})"),
    shim("aclError aclDestroyDataBuffer(const aclDataBuffer* dataBuffer)", "destroy_data_buffer", body="DataBuffers::remove(dataBuffer)"),
    shim("aclError aclUpdateDataBuffer(aclDataBuffer* dataBuffer, nullable void* data, size_t size)", "update_data_buffer", body="*DataBuffers::get(dataBuffer) = {data, size}"),
    shim("void* aclGetDataBufferAddr(const aclDataBuffer* dataBuffer)", "get_data_buffer_addr", body="DataBuffers::get(dataBuffer)->data"),
    shim("uint32_t aclGetDataBufferSize(const aclDataBuffer* dataBuffer)", "get_data_buffer_size", body="DataBuffers::get(dataBuffer)->size"),
    shim("size_t aclGetDataBufferSizeV2(const aclDataBuffer* dataBuffer)", "get_data_buffer_size_v2", body="DataBuffers::get(dataBuffer)->size"),
    shim("size_t aclDataTypeSize(aclDataType dataType)", "data_type_size", body="reported_size(dataType)"),
    shim("float aclFloat16ToFloat(aclFloat16 value)", "float16_to_float"),
    shim("aclFloat16 aclFloatToFloat16(float value)", "float_to_float16"),
    shim("const char* aclrtGetSocName()", "get_soc_name"),
    shim("void aclAppLog(aclLogLevel logLevel, const char* func, const char* file, uint32_t line, const char* fmt, ...)", "app_log"),
    shim("aclError aclGetCannAttributeList(out const aclCannAttr** cannAttrList, out size_t* num)", "get_cann_attribute_list"),
    daemon("aclError aclGetCannAttribute(aclCannAttr cannAttr, out int32_t* value)", "get_cann_attribute"),
    daemon("aclError aclGetDeviceCapability(uint32_t deviceId, aclDeviceInfo deviceInfo, out int64_t* value)", "get_device_capability"),
)

_ROWS = "nullable void* dst, size_t dpitch, nullable const void* src, size_t spitch, size_t width, size_t height, aclrtMemcpyKind kind"
_BATCH = (
    "void* dsts[], size_t destMaxs[], void* srcs[], size_t sizes[], count size_t numBatches, "
    "aclrtMemcpyBatchAttr attrs[], size_t attrsIndexes[], count size_t numAttrs"
)
_COPIES = "{dsts, destMaxs, srcs, sizes, numBatches, attrs, attrsIndexes, numAttrs}"

RT = (
    both("aclError aclInit(nullable const char* configPath)", "init"),
    both("aclError aclFinalize()", "finalize"),
    both("aclError aclFinalizeReference(nullable uint64_t* refCount)", "finalize_reference"),
    shim("const char* aclGetRecentErrMsg()", "get_recent_err_msg"),
    shim("int aclrtGetLastError(aclrtLastErrLevel level)", "rt.get_last_error", "ACL_ERROR_INVALID_PARAM"),
    shim("int aclrtPeekAtLastError(aclrtLastErrLevel level)", "rt.peek_at_last_error", "ACL_ERROR_INVALID_PARAM"),
    # What the machine is
    shim("aclError aclrtGetVersion(out int32_t* majorVersion, out int32_t* minorVersion, out int32_t* patchVersion)", "get_version"),
    shim("aclError aclsysGetCANNVersion(aclCANNPackageName name, out aclCANNPackageVersion* version)", "get_cann_version"),
    shim("aclError aclsysGetVersionStr(char* pkgName, out char* versionStr)", "get_version_str"),
    shim("aclError aclsysGetVersionNum(char* pkgName, out int32_t* versionNum)", "get_version_num"),
    daemon("aclError aclrtGetRunMode(out aclrtRunMode* runMode)", "rt.get_run_mode"),
    daemon("aclError aclrtCheckArchCompatibility(const char* socVersion, out int32_t* canCompatible)", "rt.check_arch_compatibility"),
    daemon("aclError aclrtGetDeviceInfo(uint32_t deviceId, aclrtDevAttr attr, out int64_t* value)", "rt.get_device_info"),
    daemon("aclError aclrtGetDeviceCapability(int32_t deviceId, aclrtDevFeatureType devFeatureType, out int32_t* value)", "rt.get_device_capability"),
    daemon("aclError aclrtQueryDeviceStatus(int32_t deviceId, out aclrtDeviceStatus* deviceStatus)", "rt.query_device_status"),
    daemon("aclError aclrtGetDeviceUtilizationRate(int32_t deviceId, out aclrtUtilizationInfo* utilizationInfo)", "rt.get_device_utilization_rate"),
    daemon("aclError aclrtGetLogicDevIdByUserDevId(const int32_t userDevid, out int32_t* logicDevId)", "rt.get_logic_dev_id_by_user_dev_id"),
    daemon("aclError aclrtGetUserDevIdByLogicDevId(const int32_t logicDevId, out int32_t* userDevid)", "rt.get_user_dev_id_by_logic_dev_id"),
    daemon("aclError aclrtGetPhyDevIdByUserDevId(const int32_t userDevId, out int32_t* phyDevId)", "rt.get_phy_dev_id_by_user_dev_id"),
    daemon("aclError aclrtGetUserDevIdByPhyDevId(const int32_t phyDevId, out int32_t* userDevId)", "rt.get_user_dev_id_by_phy_dev_id"),
    # Options
    daemon("aclError aclrtSetSysParamOpt(aclSysParamOpt opt, int64_t value)", "rt.set_sys_param_opt"),
    daemon("aclError aclrtGetSysParamOpt(aclSysParamOpt opt, out int64_t* value)", "rt.get_sys_param_opt"),
    daemon("aclError aclrtCtxSetSysParamOpt(aclSysParamOpt opt, int64_t value)", "rt.ctx_set_sys_param_opt"),
    daemon("aclError aclrtCtxGetSysParamOpt(aclSysParamOpt opt, out int64_t* value)", "rt.ctx_get_sys_param_opt"),
    daemon("aclError aclrtSetDeviceSatMode(aclrtFloatOverflowMode mode)", "rt.set_device_sat_mode"),
    daemon("aclError aclrtGetDeviceSatMode(out aclrtFloatOverflowMode* mode)", "rt.get_device_sat_mode"),
    daemon("aclError aclrtSetDeviceResLimit(int32_t deviceId, aclrtDevResLimitType type, uint32_t value)", "rt.set_device_res_limit"),
    daemon("aclError aclrtGetDeviceResLimit(int32_t deviceId, aclrtDevResLimitType type, out uint32_t* value)", "rt.get_device_res_limit"),
    daemon("aclError aclrtResetDeviceResLimit(int32_t deviceId)", "rt.reset_device_res_limit"),
    daemon("aclError aclrtGetResInCurrentThread(aclrtDevResLimitType type, out uint32_t* value)", "rt.get_res_in_current_thread"),
    daemon("aclError aclrtSetOpWaitTimeout(uint32_t timeout)", "rt.set_op_wait_timeout"),
    daemon("aclError aclrtSetOpExecuteTimeOut(uint32_t timeout)", "rt.set_op_execute_time_out"),
    daemon("aclError aclrtSetOpExecuteTimeOutWithMs(uint32_t timeout)", "rt.set_op_execute_time_out_with_ms"),
    daemon("aclError aclrtSetOpExecuteTimeOutV2(uint64_t timeout, out uint64_t* actualTimeout)", "rt.set_op_execute_time_out_v2"),
    daemon("aclError aclrtGetOpExecuteTimeout(out uint32_t* timeoutMs)", "rt.get_op_execute_timeout"),
    # Devices and contexts
    both("aclError aclrtGetDeviceCount(out uint32_t* count)", "rt.get_device_count"),
    daemon("aclError aclrtSetDevice(int32_t deviceId)", "rt.set_device"),
    daemon("aclError aclrtResetDevice(int32_t deviceId)", "rt.reset_device"),
    daemon("aclError aclrtResetDeviceForce(int32_t deviceId)", "rt.reset_device_force"),
    daemon("aclError aclrtDeviceTaskAbort(int32_t deviceId, uint32_t timeout)", "rt.device_task_abort"),
    daemon("aclError aclrtGetMemUceInfo(int32_t deviceId, out aclrtMemUceInfo* memUceInfoArray, size_t arraySize, out size_t* retSize)"),
    daemon("aclError aclrtMemUceRepair(int32_t deviceId, aclrtMemUceInfo* memUceInfoArray, size_t arraySize)"),
    shim("aclError aclrtGetDevice(out int32_t* deviceId)", "rt.get_device", body="*deviceId = int32_t(tenant()->context().visible_device)"),
    shim("aclError aclrtSynchronizeDevice()", "rt.synchronize_device", body="api::aclrtSynchronizeDeviceWithTimeout(-1)"),
    shim("aclError aclrtSynchronizeDeviceWithTimeout(int32_t timeout)", "rt.synchronize_device_with_timeout"),
    daemon("aclError aclmdlInitDump()", "mdl.init_dump"),
    daemon("aclError aclmdlFinalizeDump()", "mdl.finalize_dump"),
    daemon("aclError aclrtGetPrimaryCtxState(int32_t deviceId, optional uint32_t* flags, out int32_t* active)"),
    daemon("aclError aclrtDeviceGetUuid(int32_t deviceId, out aclrtUuid* uuid)"),
    daemon("aclError aclrtCreateContext(out aclrtContext* context, int32_t deviceId)", "rt.create_context"),
    daemon("aclError aclrtDestroyContext(aclrtContext context)", "rt.destroy_context"),
    shim("aclError aclrtSetCurrentContext(aclrtContext context)", "rt.set_context"),
    shim("aclError aclrtGetCurrentContext(out aclrtContext* context)", "rt.get_context", body="*context = as_pointer(tenant()->context().context)"),
    shim("aclError aclrtCtxGetCurrentDefaultStream(out aclrtStream* stream)", "rt.ctx_get_current_default_stream", body="*stream = as_pointer(tenant()->context().default_stream)"),
    daemon("aclError aclrtDeviceCanAccessPeer(out int32_t* canAccessPeer, int32_t deviceId, int32_t peerDeviceId)", "rt.device_can_access_peer"),
    daemon("aclError aclrtDeviceEnablePeerAccess(int32_t peerDeviceId, uint32_t flags)", "rt.device_enable_peer_access"),
    daemon("aclError aclrtDeviceDisablePeerAccess(int32_t peerDeviceId)", "rt.device_disable_peer_access"),
    daemon("aclError aclrtDevicePeerAccessStatus(int32_t deviceId, int32_t peerDeviceId, out int32_t* status)", "rt.device_peer_access_status"),
    # Streams
    both("aclError aclrtCreateStream(out aclrtStream* stream)", "rt.create_stream"),
    both("aclError aclrtCreateStreamWithConfig(out aclrtStream* stream, uint32_t priority, uint32_t flag)", "rt.create_stream_with_config"),
    both("aclError aclrtDestroyStream(aclrtStream stream)", "rt.destroy_stream"),
    both("aclError aclrtDestroyStreamForce(aclrtStream stream)", "rt.destroy_stream_force"),
    daemon("aclError aclrtStreamAbort(nullable aclrtStream stream)", "rt.stream_abort"),
    daemon("aclError aclrtSetStreamFailureMode(nullable aclrtStream stream, uint64_t mode)", "rt.set_stream_failure_mode"),
    daemon("aclError aclrtSetStreamAttribute(nullable aclrtStream stream, aclrtStreamAttr stmAttrType, aclrtStreamAttrValue* value)", "rt.set_stream_attribute"),
    daemon("aclError aclrtGetStreamAttribute(nullable aclrtStream stream, aclrtStreamAttr stmAttrType, out aclrtStreamAttrValue* value)", "rt.get_stream_attribute"),
    daemon("aclError aclrtSetStreamOverflowSwitch(nullable aclrtStream stream, uint32_t flag)", "rt.set_stream_overflow_switch"),
    daemon("aclError aclrtGetStreamOverflowSwitch(nullable aclrtStream stream, out uint32_t* flag)", "rt.get_stream_overflow_switch"),
    daemon("aclError aclrtStreamGetId(nullable aclrtStream stream, out int32_t* streamId)", "rt.stream_get_id"),
    daemon("aclError aclrtStreamGetFlags(nullable aclrtStream stream, out uint32_t* flags)", "rt.stream_get_flags"),
    daemon("aclError aclrtGetStreamAvailableNum(out uint32_t* streamCount)", "rt.get_stream_available_num"),
    shim("aclError aclrtGetThreadLastTaskId(out uint32_t* taskId)", "rt.get_thread_last_task_id", body="*taskId = last_task"),
    daemon("aclError aclrtStreamQuery(nullable aclrtStream stream, out aclrtStreamStatus* status)", "rt.stream_query"),
    daemon("aclError aclrtStreamGetPriority(nullable aclrtStream stream, out uint32_t* priority)", "rt.stream_get_priority"),
    daemon("aclError aclrtDeviceGetStreamPriorityRange(optional int32_t* leastPriority, optional int32_t* greatestPriority)", "rt.device_get_stream_priority_range"),
    shim("aclError aclrtSynchronizeStream(nullable aclrtStream stream)", "rt.synchronize_stream", body="api::aclrtSynchronizeStreamWithTimeout(stream, -1)"),
    shim("aclError aclrtSynchronizeStreamWithTimeout(nullable aclrtStream stream, int32_t timeout)", "rt.synchronize_stream_with_timeout"),
    # Events
    daemon("aclError aclrtCreateEvent(out aclrtEvent* event)", "rt.create_event"),
    daemon("aclError aclrtCreateEventWithFlag(out aclrtEvent* event, uint32_t flag)", "rt.create_event_with_flag"),
    daemon("aclError aclrtCreateEventExWithFlag(out aclrtEvent* event, uint32_t flag)", "rt.create_event_ex_with_flag"),
    daemon("aclError aclrtDestroyEvent(aclrtEvent event)", "rt.destroy_event"),
    both("aclError aclrtRecordEvent(aclrtEvent event, nullable aclrtStream stream)", "rt.record_event"),
    daemon("aclError aclrtResetEvent(aclrtEvent event, nullable aclrtStream stream)", "rt.reset_event"),
    both("aclError aclrtStreamWaitEvent(nullable aclrtStream stream, aclrtEvent event)", "rt.stream_wait_event"),
    daemon("aclError aclrtStreamWaitEventWithTimeout(nullable aclrtStream stream, aclrtEvent event, int32_t timeout)", "rt.stream_wait_event_with_timeout"),
    daemon("aclError aclrtStreamWaitEventWithFlag(nullable aclrtStream stream, aclrtEvent event, uint32_t timeout, uint32_t flag)", "rt.stream_wait_event_with_flag"),
    daemon("aclError aclrtRecordEventWithFlag(aclrtEvent event, nullable aclrtStream stream, uint32_t flag)", "rt.record_event_with_flag"),
    daemon("aclError aclrtQueryEvent(aclrtEvent event, out aclrtEventStatus* status)", "rt.query_event"),
    daemon("aclError aclrtQueryEventStatus(aclrtEvent event, out aclrtEventRecordedStatus* status)", "rt.query_event_status"),
    daemon("aclError aclrtQueryEventWaitStatus(aclrtEvent event, out aclrtEventWaitStatus* status)", "rt.query_event_wait_status"),
    shim("aclError aclrtSynchronizeEvent(aclrtEvent event)", "rt.synchronize_event", body="api::aclrtSynchronizeEventWithTimeout(event, -1)"),
    shim("aclError aclrtSynchronizeEventWithTimeout(aclrtEvent event, int32_t timeout)", "rt.synchronize_event_with_timeout"),
    daemon("aclError aclrtEventElapsedTime(out float* ms, aclrtEvent startEvent, aclrtEvent endEvent)", "rt.event_elapsed_time"),
    daemon("aclError aclrtEventGetTimestamp(aclrtEvent event, out uint64_t* timestamp)", "rt.event_get_timestamp"),
    daemon("aclError aclrtGetEventId(aclrtEvent event, out uint32_t* eventId)", "rt.get_event_id"),
    daemon("aclError aclrtGetEventAvailNum(out uint32_t* eventCount)", "rt.get_event_avail_num"),
    # Notifies and values
    daemon("aclError aclrtCreateNotify(out aclrtNotify* notify, uint64_t flag)", "rt.create_notify"),
    daemon("aclError aclrtDestroyNotify(aclrtNotify notify)", "rt.destroy_notify"),
    daemon("aclError aclrtRecordNotify(aclrtNotify notify, nullable aclrtStream stream)", "rt.record_notify"),
    daemon("aclError aclrtWaitAndResetNotify(aclrtNotify notify, nullable aclrtStream stream, uint32_t timeout)", "rt.wait_and_reset_notify"),
    daemon("aclError aclrtNotifyBatchReset(aclrtNotify notifies[], count size_t num)", "rt.notify_batch_reset"),
    daemon("aclError aclrtGetNotifyId(aclrtNotify notify, out uint32_t* notifyId)", "rt.get_notify_id"),
    daemon("aclError aclrtValueWrite(void* devAddr, uint64_t value, uint32_t flag, nullable aclrtStream stream)", "rt.value_write"),
    daemon("aclError aclrtValueWait(void* devAddr, uint64_t value, uint32_t flag, nullable aclrtStream stream)", "rt.value_wait"),
    # Callbacks
    daemon("aclError aclrtSubscribeReport(uint64_t threadId, nullable aclrtStream stream)", "rt.subscribe_report"),
    daemon("aclError aclrtUnSubscribeReport(uint64_t threadId, nullable aclrtStream stream)", "rt.unsubscribe_report"),
    both("aclError aclrtProcessReport(int32_t timeout)", "rt.process_report"),
    daemon("aclError aclrtLaunchCallback(aclrtCallback fn, nullable void* userData, aclrtCallbackBlockType blockType, nullable aclrtStream stream)", "rt.launch_callback"),
    daemon("aclError aclrtSubscribeHostFunc(uint64_t hostFuncThreadId, nullable aclrtStream exeStream)", "rt.subscribe_host_func"),
    daemon("aclError aclrtUnSubscribeHostFunc(uint64_t hostFuncThreadId, nullable aclrtStream exeStream)", "rt.unsubscribe_host_func"),
    both("aclError aclrtProcessHostFunc(int32_t timeout)", "rt.process_host_func"),
    both("aclError aclrtLaunchHostFunc(nullable aclrtStream stream, aclrtHostFunc fn, nullable void* args)", "rt.launch_host_func"),
    both("aclError aclrtSetExceptionInfoCallback(nullable aclrtExceptionInfoCallback callback)", "rt.set_exception_info_callback"),
    shim("aclError aclrtRegStreamStateCallback(const char* regName, nullable aclrtStreamStateCallback callback, nullable void* args)"),
    shim("uint32_t aclrtGetTaskIdFromExceptionInfo(const aclrtExceptionInfo* info)", "rt.get_task_id_from_exception_info", "UINT32_MAX", body="Exceptions::get(info)->task"),
    shim("uint32_t aclrtGetStreamIdFromExceptionInfo(const aclrtExceptionInfo* info)", "rt.get_stream_id_from_exception_info", "UINT32_MAX", body="Exceptions::get(info)->stream"),
    shim("uint32_t aclrtGetThreadIdFromExceptionInfo(const aclrtExceptionInfo* info)", "rt.get_thread_id_from_exception_info", "UINT32_MAX", body="Exceptions::get(info)->thread"),
    shim("uint32_t aclrtGetDeviceIdFromExceptionInfo(const aclrtExceptionInfo* info)", "rt.get_device_id_from_exception_info", "UINT32_MAX", body="Exceptions::get(info)->device"),
    shim("uint32_t aclrtGetErrorCodeFromExceptionInfo(const aclrtExceptionInfo* info)", "rt.get_error_code_from_exception_info", "UINT32_MAX", body="Exceptions::get(info)->code"),
    # Capture and replay
    daemon("aclError aclmdlRICaptureBegin(aclrtStream stream, aclmdlRICaptureMode mode)", "mdl_ri.capture_begin"),
    daemon("aclError aclmdlRICaptureEnd(aclrtStream stream, out aclmdlRI* modelRI)", "mdl_ri.capture_end"),
    both("aclError aclmdlRICaptureGetInfo(nullable aclrtStream stream, nullable aclmdlRICaptureStatus* status, nullable aclmdlRI* modelRI)", "mdl_ri.capture_get_info"),
    shim("aclError aclmdlRICaptureThreadExchangeMode(aclmdlRICaptureMode* mode)", "mdl_ri.capture_thread_exchange_mode"),
    both("aclError aclmdlRIExecuteAsync(aclmdlRI modelRI, nullable aclrtStream stream)", "mdl_ri.execute_async"),
    daemon("aclError aclmdlRIDestroy(aclmdlRI modelRI)", "mdl_ri.destroy"),
    both("aclError aclmdlRIDebugJsonPrint(aclmdlRI modelRI, const char* path, uint32_t flags)", "mdl_ri.debug_json_print"),
    # Between processes
    daemon("aclError aclrtDeviceGetBareTgid(out int32_t* pid)", "rt.device_get_bare_tgid"),
    daemon("aclError aclrtIpcMemGetExportKey(void* devPtr, size_t size, out char* key, size_t len, uint64_t flags)", "rt.ipc_mem_get_export_key"),
    daemon("aclError aclrtIpcMemSetImportPid(const char* key, int32_t pid[], count size_t num)", "rt.ipc_mem_set_import_pid"),
    daemon("aclError aclrtIpcMemImportByKey(out void** devPtr, const char* key, uint64_t flags)", "rt.ipc_mem_import_by_key"),
    daemon("aclError aclrtIpcMemClose(const char* key)", "rt.ipc_mem_close"),
    daemon("aclError aclrtIpcGetEventHandle(aclrtEvent event, out aclrtIpcEventHandle* handle)", "rt.ipc_get_event_handle"),
    daemon("aclError aclrtIpcOpenEventHandle(aclrtIpcEventHandle handle, out aclrtEvent* event)", "rt.ipc_open_event_handle"),
    daemon("aclError aclrtNotifyGetExportKey(aclrtNotify notify, out char* key, size_t len, uint64_t flags)", "rt.notify_get_export_key"),
    daemon("aclError aclrtNotifySetImportPid(aclrtNotify notify, int32_t pid[], count size_t num)", "rt.notify_set_import_pid"),
    daemon("aclError aclrtNotifyImportByKey(out aclrtNotify* notify, const char* key, uint64_t flags)", "rt.notify_import_by_key"),
    # Memory
    both("aclError aclrtMalloc(out void** devPtr, size_t size, aclrtMemMallocPolicy policy)", "rt.malloc"),
    both("aclError aclrtMallocAlign32(out void** devPtr, size_t size, aclrtMemMallocPolicy policy)", "rt.malloc_align32"),
    shim("aclError aclrtMallocWithCfg(out void** devPtr, size_t size, aclrtMemMallocPolicy policy, nullable aclrtMallocConfig* cfg)", "rt.malloc_with_cfg"),
    daemon("aclError aclrtFree(void* devPtr)", "rt.free"),
    both("aclError aclrtMallocHost(out void** hostPtr, size_t size)", "rt.malloc_host"),
    both("aclError aclrtFreeHost(void* hostPtr)", "rt.free_host"),
    shim("aclError aclrtMallocHostWithCfg(out void** ptr, uint64_t size, nullable aclrtMallocConfig* cfg)", "rt.malloc_host_with_cfg"),
    shim("aclError aclrtFreeWithDevSync(void* devPtr)", "rt.free_with_dev_sync"),
    shim("aclError aclrtFreeHostWithDevSync(void* hostPtr)", "rt.free_host_with_dev_sync"),
    shim("aclError aclrtHostRegister(void* ptr, uint64_t size, aclrtHostRegisterType type, out void** devPtr)", "rt.host_register"),
    shim("aclError aclrtHostRegisterV2(void* ptr, uint64_t size, uint32_t flag)", "rt.host_register_v2"),
    shim("aclError aclrtHostGetDevicePointer(void* pHost, out void** pDevice, uint32_t flag)", "rt.host_get_device_pointer"),
    shim("aclError aclrtHostUnregister(void* ptr)", "rt.host_unregister"),
    both("aclError aclrtPointerGetAttributes(const void* ptr, out aclrtPtrAttributes* attributes)", "rt.pointer_get_attributes"),
    daemon("aclError aclrtReserveMemAddress(out void** virPtr, size_t size, size_t alignment, nullable void* expectPtr, uint64_t flags)", "rt.reserve_mem_address"),
    daemon("aclError aclrtReleaseMemAddress(void* virPtr)", "rt.release_mem_address"),
    daemon("aclError aclrtMemGetAllocationGranularity(aclrtPhysicalMemProp* prop, aclrtMemGranularityOptions option, out size_t* granularity)", "rt.mem_get_allocation_granularity"),
    both("aclError aclrtMallocPhysical(out aclrtDrvMemHandle* handle, size_t size, const aclrtPhysicalMemProp* prop, uint64_t flags)", "rt.malloc_physical"),
    daemon("aclError aclrtFreePhysical(aclrtDrvMemHandle handle)", "rt.free_physical"),
    both("aclError aclrtMapMem(void* virPtr, size_t size, size_t offset, aclrtDrvMemHandle handle, uint64_t flags)", "rt.map_mem"),
    daemon("aclError aclrtUnmapMem(void* virPtr)", "rt.unmap_mem"),
    daemon("aclError aclrtMemSetAccess(void* virPtr, size_t size, aclrtMemAccessDesc desc[], count size_t count)"),
    daemon("aclError aclrtMemExportToShareableHandle(aclrtDrvMemHandle handle, aclrtMemHandleType handleType, uint64_t flags, out uint64_t* shareableHandle)", "rt.mem_export_to_shareable_handle"),
    daemon("aclError aclrtMemSetPidToShareableHandle(uint64_t shareableHandle, int32_t pid[], count size_t pidNum)", "rt.mem_set_pid_to_shareable_handle"),
    daemon("aclError aclrtMemImportFromShareableHandle(uint64_t shareableHandle, int32_t deviceId, out aclrtDrvMemHandle* handle)", "rt.mem_import_from_shareable_handle"),
    daemon("aclError aclrtGetMemInfo(aclrtMemAttr attr, out size_t* free, out size_t* total)", "rt.get_mem_info"),
    shim("aclError aclrtMemcpy(nullable void* dst, size_t destMax, nullable const void* src, size_t count, aclrtMemcpyKind kind)", "rt.memcpy", body="copy_bytes(dst, destMax, src, count, kind, AT_ONCE)"),
    shim("aclError aclrtMemcpyAsync(nullable void* dst, size_t destMax, nullable const void* src, size_t count, aclrtMemcpyKind kind, nullable aclrtStream stream)", "rt.memcpy_async", body="copy_bytes(dst, destMax, src, count, kind, stream)"),
    shim("aclError aclrtMemset(nullable void* devPtr, size_t maxCount, int32_t value, size_t count)", "rt.memset", body="fill_bytes(devPtr, maxCount, value, count, AT_ONCE)"),
    shim("aclError aclrtMemsetAsync(nullable void* devPtr, size_t maxCount, int32_t value, size_t count, nullable aclrtStream stream)", "rt.memset_async", body="fill_bytes(devPtr, maxCount, value, count, stream)"),
    shim("aclError aclrtMemsetD32(nullable void* ptr, size_t memSize, uint32_t value, size_t N)", "rt.memset_d32", body="fill_words(ptr, memSize, value, N, AT_ONCE)"),
    shim("aclError aclrtMemsetD32Async(nullable void* ptr, size_t memSize, uint32_t value, size_t N, nullable aclrtStream stream)", "rt.memset_d32_async", body="fill_words(ptr, memSize, value, N, stream)"),
    shim(f"aclError aclrtMemcpy2d({_ROWS})", "rt.memcpy2d", body="copy_2d(dst, src, {width, height, dpitch, spitch}, kind, AT_ONCE)"),
    shim(f"aclError aclrtMemcpy2dAsync({_ROWS}, nullable aclrtStream stream)", "rt.memcpy2d_async", body="copy_2d(dst, src, {width, height, dpitch, spitch}, kind, stream)"),
    shim(f"aclError aclrtMemcpyBatch({_BATCH}, nullable size_t* failIndex)", "rt.memcpy_batch", body=f"copy_batch({_COPIES}, failIndex, AT_ONCE)"),
    shim(f"aclError aclrtMemcpyBatchAsync({_BATCH}, nullable size_t* failIndex, nullable aclrtStream stream)", "rt.memcpy_batch_async", body=f"copy_batch({_COPIES}, failIndex, stream)"),
    shim(f"aclError aclrtMemcpyBatchV2({_BATCH})", body=f"copy_batch({_COPIES}, nullptr, AT_ONCE)"),
    shim(f"aclError aclrtMemcpyBatchAsyncV2({_BATCH}, nullable aclrtStream stream)", body=f"copy_batch({_COPIES}, nullptr, stream)"),
)

BASE_MDL = (
    shim("aclTensorDesc* aclCreateTensorDesc(aclDataType dataType, count int numDims, const int64_t dims[], aclFormat format)", "create_tensor_desc", body='TensorDescs::add({dataType, format, copy_array(dims, numDims, "dims")})'),
    shim("void aclDestroyTensorDesc(nullable const aclTensorDesc* desc)", "destroy_tensor_desc", body="desc && TensorDescs::remove(desc)"),
    shim("aclDataType aclGetTensorDescType(const aclTensorDesc* desc)", "get_tensor_desc_type", body="TensorDescs::get(desc)->dtype"),
    shim("aclFormat aclGetTensorDescFormat(const aclTensorDesc* desc)", "get_tensor_desc_format", body="TensorDescs::get(desc)->format"),
    shim("size_t aclGetTensorDescSize(const aclTensorDesc* desc)", "get_tensor_desc_size"),
    shim("size_t aclGetTensorDescElementCount(const aclTensorDesc* desc)", "get_tensor_desc_element_count"),
    shim("size_t aclGetTensorDescNumDims(const aclTensorDesc* desc)", "get_tensor_desc_num_dims", body="TensorDescs::get(desc)->dims.size()"),
    shim("int64_t aclGetTensorDescDim(const aclTensorDesc* desc, size_t index)", "get_tensor_desc_dim"),
    shim("aclError aclGetTensorDescDimV2(const aclTensorDesc* desc, size_t index, out int64_t* dimSize)", "get_tensor_desc_dim_v2", body="*dimSize = api::aclGetTensorDescDim(desc, index)"),
    shim("void aclSetTensorDescName(aclTensorDesc* desc, const char* name)", "set_tensor_desc_name", body="TensorDescs::get(desc)->name = name"),
    shim("const char* aclGetTensorDescName(aclTensorDesc* desc)", "get_tensor_desc_name", body="TensorDescs::get(desc)->name.c_str()"),
    shim("aclError aclSetTensorFormat(aclTensorDesc* desc, aclFormat format)", "set_tensor_format", body="TensorDescs::get(desc)->storage_format = format"),
    shim("aclError aclSetTensorShape(aclTensorDesc* desc, count int numDims, const int64_t dims[])", "set_tensor_shape", body='TensorDescs::get(desc)->storage_dims = copy_array(dims, numDims, "dims")'),
    shim("aclError aclSetTensorStorageFormat(aclTensorDesc* desc, aclFormat format)", "set_tensor_storage_format", body="api::aclSetTensorFormat(desc, format)"),
    shim("aclError aclSetTensorStorageShape(aclTensorDesc* desc, count int numDims, const int64_t dims[])", "set_tensor_storage_shape", body="api::aclSetTensorShape(desc, numDims, dims)"),
    shim("aclError aclSetTensorConst(aclTensorDesc* desc, void* dataBuffer, size_t length)", "set_tensor_const"),
    shim("aclError aclSetTensorPlaceMent(aclTensorDesc* desc, aclMemType memType)", "set_tensor_place_ment", body="TensorDescs::get(desc)->is_on_host = memType != ACL_MEMTYPE_DEVICE"),
    shim("aclError aclSetTensorOriginFormat(aclTensorDesc* desc, aclFormat format)", "set_tensor_origin_format", body="TensorDescs::get(desc)->format = format"),
    shim("aclError aclSetTensorOriginShape(aclTensorDesc* desc, count int numDims, const int64_t dims[])", "set_tensor_origin_shape", body='TensorDescs::get(desc)->dims = copy_array(dims, numDims, "dims")'),
)

_ATTRIBUTE = "aclopAttr* attr, const char* attrName"
_OPERANDS = (
    "const char* opType, count int numInputs, aclTensorDesc* inputDesc[], aclDataBuffer* inputs[], "
    "count int numOutputs, aclTensorDesc* outputDesc[], aclDataBuffer* outputs[], nullable aclopAttr* attr"
)
_CONST_OPERANDS = (
    "const char* opType, count int numInputs, const aclTensorDesc* const inputDesc[], const aclDataBuffer* const inputs[], "
    "count int numOutputs, const aclTensorDesc* const outputDesc[], aclDataBuffer* const outputs[], nullable const aclopAttr* attr"
)
_DESCRIPTORS = (
    "const char* opType, count int numInputs, const aclTensorDesc* const inputDesc[], "
    "count int numOutputs, const aclTensorDesc* const outputDesc[], nullable const aclopAttr* attr"
)
_INFERENCE = (
    "const char* opType, count int numInputs, aclTensorDesc* inputDesc[], aclDataBuffer* inputs[], "
    "count int numOutputs, aclTensorDesc* outputDesc[], nullable aclopAttr* attr"
)
_COMPILATION = "aclopEngineType engineType, aclopCompileType compileFlag, nullable const char* opPath"

OP = (
    shim("aclopAttr* aclopCreateAttr()", "op.create_attr", body="AttributeSets::add({})"),
    shim("void aclopDestroyAttr(nullable const aclopAttr* attr)", "op.destroy_attr", body="attr && AttributeSets::remove(attr)"),
    shim(f"aclError aclopSetAttrBool({_ATTRIBUTE}, uint8_t attrValue)", "op.set_attr_bool", body="set_attribute(attr, attrName, attrValue != 0)"),
    shim(f"aclError aclopSetAttrInt({_ATTRIBUTE}, int64_t attrValue)", "op.set_attr_int", body="set_attribute(attr, attrName, attrValue)"),
    shim(f"aclError aclopSetAttrFloat({_ATTRIBUTE}, float attrValue)", "op.set_attr_float", body="set_attribute(attr, attrName, attrValue)"),
    shim(f"aclError aclopSetAttrString({_ATTRIBUTE}, const char* attrValue)", "op.set_attr_string", body="set_attribute(attr, attrName, std::string(attrValue))"),
    shim(f"aclError aclopSetAttrDataType({_ATTRIBUTE}, aclDataType attrValue)", "op.set_attr_data_type", body="set_attribute(attr, attrName, attrValue)"),
    shim(f"aclError aclopSetAttrListBool({_ATTRIBUTE}, count int numValues, const uint8_t values[])", "op.set_attr_list_bool", body="set_list_attribute<bool>(attr, attrName, numValues, values)"),
    shim(f"aclError aclopSetAttrListInt({_ATTRIBUTE}, count int numValues, const int64_t values[])", "op.set_attr_list_int", body="set_list_attribute<int64_t>(attr, attrName, numValues, values)"),
    shim(f"aclError aclopSetAttrListFloat({_ATTRIBUTE}, count int numValues, const float values[])", "op.set_attr_list_float", body="set_list_attribute<float>(attr, attrName, numValues, values)"),
    shim(f"aclError aclopSetAttrListString({_ATTRIBUTE}, count int numValues, const char* values[])", "op.set_attr_list_string", body="set_list_attribute<std::string>(attr, attrName, numValues, values)"),
    shim(f"aclError aclopSetAttrListDataType({_ATTRIBUTE}, count int numValues, const aclDataType values[])", "op.set_attr_list_data_type", body="set_list_attribute<int32_t>(attr, attrName, numValues, values)"),
    shim(f"aclError aclopSetAttrListListInt({_ATTRIBUTE}, count int numLists, const int numValues[], const int64_t* const values[])", "op.set_attr_list_list_int"),
    shim(f"aclError aclopExecuteV2({_OPERANDS}, nullable aclrtStream stream)", "op.execute_v2"),
    shim(f"aclError aclopExecute({_CONST_OPERANDS}, nullable aclrtStream stream)", "op.execute"),
    shim("aclError aclopCast(const aclTensorDesc* srcDesc, const aclDataBuffer* srcBuffer, const aclTensorDesc* dstDesc, aclDataBuffer* dstBuffer, uint8_t truncate, nullable aclrtStream stream)", "op.cast"),
    both("aclError aclopSetModelDir(const char* modelDir)", "op.set_model_dir"),
    shim(f"aclError aclopInferShape({_INFERENCE})", "op.infer_shape"),
    shim(f"aclError aclopCreateHandle({_DESCRIPTORS}, out aclopHandle** handle)", "op.create_handle"),
    shim("aclError aclopCreateHandleForCast(aclTensorDesc* srcDesc, aclTensorDesc* dstDesc, uint8_t truncate, out aclopHandle** handle)", "op.create_handle_for_cast"),
    shim("void aclopDestroyHandle(nullable aclopHandle* handle)", "op.destroy_handle"),
    shim("aclError aclopExecWithHandle(aclopHandle* handle, count int numInputs, const aclDataBuffer* const inputs[], count int numOutputs, aclDataBuffer* const outputs[], nullable aclrtStream stream)", "op.execute_with_handle"),
)

OP_COMPILER = (
    daemon("aclError aclSetCompileopt(aclCompileOpt opt, const char* value)"),
    daemon("aclError aclGetCompileopt(aclCompileOpt opt, out char* value, size_t length)"),
    both("size_t aclGetCompileoptSize(aclCompileOpt opt)"),
    shim(f"aclError aclopCompileAndExecute({_CONST_OPERANDS}, {_COMPILATION}, nullable aclrtStream stream)", "op.compile_and_execute"),
    shim(f"aclError aclopCompileAndExecuteV2({_OPERANDS}, {_COMPILATION}, nullable aclrtStream stream)", "op.compile_and_execute_v2"),
    shim(f"aclError aclopCompile({_DESCRIPTORS}, {_COMPILATION})", "op.compile"),
)

_PORT = "const aclmdlDesc* modelDesc, size_t index"
_ROOM = "nullable void* workPtr, size_t workSize, nullable void* weightPtr, size_t weightSize"
_GEAR = "uint32_t modelId, aclmdlDataset* dataset, size_t index"


def _port_functions(role: str) -> tuple[Function, ...]:
    """What a program can ask about a model's inputs, or about its outputs."""
    get, python, port = f"aclmdlGet{role.title()}", f"mdl.get_{role}", f"described(modelDesc).{role}(index)"
    return (
        shim(f"size_t {get}SizeByIndex(aclmdlDesc* modelDesc, size_t index)", f"{python}_size_by_index", body=f"{port}.size"),
        shim(f"const char* {get}NameByIndex({_PORT})", f"{python}_name_by_index", body=f"{port}.name.c_str()"),
        shim(f"aclFormat {get}Format({_PORT})", f"{python}_format", body=f"{port}.format"),
        shim(f"aclDataType {get}DataType({_PORT})", f"{python}_data_type", body=f"{port}.dtype"),
        shim(f"aclError {get}Dims({_PORT}, out aclmdlIODims* dims)", f"{python}_dims", body=f'*dims = described(modelDesc).dims_of({port}, "{role}", index)'),
        shim(f"aclError {get}IndexByName(const aclmdlDesc* modelDesc, const char* name, out size_t* index)", f"{python}_index_by_name", body=f'*index = index_of(described(modelDesc).{role}s, "{role}", name)'),
    )


MDL = (
    shim("aclmdlDesc* aclmdlCreateDesc()", "mdl.create_desc", body="ModelDescs::add({})"),
    shim("aclError aclmdlDestroyDesc(aclmdlDesc* modelDesc)", "mdl.destroy_desc", body="ModelDescs::remove(modelDesc)"),
    shim("aclError aclmdlGetDesc(aclmdlDesc* modelDesc, uint32_t modelId)", "mdl.get_desc"),
    shim("aclError aclmdlGetDescFromFile(aclmdlDesc* modelDesc, const char* modelPath)", "mdl.get_desc_from_file"),
    shim("aclError aclmdlGetDescFromMem(aclmdlDesc* modelDesc, const void* model, size_t modelSize)", "mdl.get_desc_from_mem"),
    shim("size_t aclmdlGetNumInputs(aclmdlDesc* modelDesc)", "mdl.get_num_inputs", body="described(modelDesc).inputs.size()"),
    shim("size_t aclmdlGetNumOutputs(aclmdlDesc* modelDesc)", "mdl.get_num_outputs", body="described(modelDesc).outputs.size()"),
    *_port_functions("input"),
    *_port_functions("output"),
    shim(f"aclError aclmdlGetInputDimsV2({_PORT}, out aclmdlIODims* dims)", "mdl.get_input_dims_v2", body='*dims = described(modelDesc).dims_of(described(modelDesc).input(index), "input", index, true)'),
    shim(f"aclError aclmdlGetInputDimsRange({_PORT}, out aclmdlIODimsRange* dimsRange)", "mdl.get_input_dims_range"),
    shim(f"aclError aclmdlGetCurOutputDims({_PORT}, out aclmdlIODims* dims)", "mdl.get_cur_output_dims"),
    shim("const char* aclmdlGetTensorRealName(const aclmdlDesc* modelDesc, const char* name)", "mdl.get_tensor_real_name"),
    shim("aclError aclmdlGetDynamicBatch(const aclmdlDesc* modelDesc, out aclmdlBatch* batch)", "mdl.get_dynamic_batch"),
    shim(f"aclError aclmdlGetDynamicHW({_PORT}, out aclmdlHW* hw)", "mdl.get_dynamic_hw"),
    shim(f"aclError aclmdlGetInputDynamicGearCount({_PORT}, out size_t* gearCount)", "mdl.get_input_dynamic_gear_count"),
    shim(f"aclError aclmdlGetInputDynamicDims({_PORT}, out aclmdlIODims* dims, size_t gearCount)", "mdl.get_input_dynamic_dims"),
    shim("aclError aclmdlGetAippType(uint32_t modelId, size_t index, out aclmdlInputAippType* type, out size_t* dynamicAttachedDataIndex)", "mdl.get_aipp_type"),
    shim("aclError aclmdlGetFirstAippInfo(uint32_t modelId, size_t index, out aclAippInfo* aippInfo)", "mdl.get_first_aipp_info"),
    shim("aclmdlDataset* aclmdlCreateDataset()", "mdl.create_dataset", body="Datasets::add({})"),
    shim("aclError aclmdlDestroyDataset(const aclmdlDataset* dataset)", "mdl.destroy_dataset", body="Datasets::remove(dataset)"),
    shim("aclError aclmdlAddDatasetBuffer(aclmdlDataset* dataset, aclDataBuffer* dataBuffer)", "mdl.add_dataset_buffer"),
    shim("size_t aclmdlGetDatasetNumBuffers(const aclmdlDataset* dataset)", "mdl.get_dataset_num_buffers", body="Datasets::get(dataset)->entries.size()"),
    shim("aclDataBuffer* aclmdlGetDatasetBuffer(const aclmdlDataset* dataset, size_t index)", "mdl.get_dataset_buffer", body="Datasets::get(dataset)->at(index).buffer"),
    shim("aclError aclmdlSetDatasetTensorDesc(aclmdlDataset* dataset, nullable aclTensorDesc* tensorDesc, size_t index)", "mdl.set_dataset_tensor_desc"),
    shim("aclTensorDesc* aclmdlGetDatasetTensorDesc(const aclmdlDataset* dataset, size_t index)", "mdl.get_dataset_tensor_desc"),
    shim("aclError aclmdlQuerySize(const char* fileName, out size_t* workSize, out size_t* weightSize)", "mdl.query_size"),
    shim("aclError aclmdlQuerySizeFromMem(const void* model, size_t modelSize, out size_t* workSize, out size_t* weightSize)", "mdl.query_size_from_mem"),
    shim("aclError aclmdlLoadFromFile(const char* modelPath, out uint32_t* modelId)", "mdl.load_from_file", body="api::aclmdlLoadFromFileWithMem(modelPath, modelId, nullptr, 0, nullptr, 0)"),
    shim("aclError aclmdlLoadFromMem(const void* model, size_t modelSize, out uint32_t* modelId)", "mdl.load_from_mem", body="api::aclmdlLoadFromMemWithMem(model, modelSize, modelId, nullptr, 0, nullptr, 0)"),
    shim(f"aclError aclmdlLoadFromFileWithMem(const char* modelPath, out uint32_t* modelId, {_ROOM})", "mdl.load_from_file_with_mem"),
    shim(f"aclError aclmdlLoadFromMemWithMem(const void* model, size_t modelSize, out uint32_t* modelId, {_ROOM})", "mdl.load_from_mem_with_mem"),
    shim("aclError aclmdlUnload(uint32_t modelId)", "mdl.unload"),
    shim(f"aclError aclmdlSetDynamicBatchSize({_GEAR}, uint64_t batchSize)", "mdl.set_dynamic_batch_size", body="set_gear(modelId, dataset, index, GEARS_BATCH, {int64_t(batchSize)})"),
    shim(f"aclError aclmdlSetDynamicHWSize({_GEAR}, uint64_t height, uint64_t width)", "mdl.set_dynamic_hw_size", body="set_gear(modelId, dataset, index, GEARS_IMAGE, {int64_t(height), int64_t(width)})"),
    shim(f"aclError aclmdlSetInputDynamicDims({_GEAR}, const aclmdlIODims* dims)", "mdl.set_input_dynamic_dims"),
    shim("aclError aclmdlExecute(uint32_t modelId, const aclmdlDataset* inputs, aclmdlDataset* outputs)", "mdl.execute", body="Execution(modelId, inputs, outputs).run_now()"),
    shim("aclError aclmdlExecuteAsync(uint32_t modelId, const aclmdlDataset* inputs, aclmdlDataset* outputs, nullable aclrtStream stream)", "mdl.execute_async", body="Execution(modelId, inputs, outputs).queue(stream)"),
    *AIPP,
)

_VIEW = (
    "nullable const int64_t* viewDims, uint64_t viewDimsNum, aclDataType dataType, nullable const int64_t* stride, "
    "int64_t offset, aclFormat format, nullable const int64_t* storageDims, uint64_t storageDimsNum, nullable void* tensorData"
)
_SET, _ROLES = ("aclSet", "AclSet"), ("", "Input", "Output")
_REBINDING = "aclOpExecutor* executor, size_t index, aclTensor* tensor, void* addr"
_LIST_REBINDING = "aclOpExecutor* executor, size_t irIndex, size_t relativeIndex, aclTensorList* tensors, void* addr"

ACLNN_META = (
    shim(f"aclTensor* aclCreateTensor({_VIEW})"),
    shim("aclnnStatus aclDestroyTensor(nullable const aclTensor* tensor)", body="tensor && Tensors::remove(tensor)"),
    shim(f"aclnnStatus aclInitTensor(aclTensor* tensor, {_VIEW})"),
    shim("aclnnStatus aclGetViewShape(const aclTensor* tensor, out int64_t** viewDims, out uint64_t* viewDimsNum)"),
    shim("aclnnStatus aclGetStorageShape(const aclTensor* tensor, out int64_t** storageDims, out uint64_t* storageDimsNum)"),
    shim("aclnnStatus aclGetViewStrides(const aclTensor* tensor, out int64_t** stridesValue, out uint64_t* stridesNum)"),
    shim("aclnnStatus aclGetViewOffset(const aclTensor* tensor, out int64_t* offset)", body="*offset = Tensors::get(tensor)->offset"),
    shim("aclnnStatus aclGetFormat(const aclTensor* tensor, out aclFormat* format)", body="*format = aclFormat(Tensors::get(tensor)->spec.format)"),
    shim("aclnnStatus aclGetDataType(const aclTensor* tensor, out aclDataType* dataType)", body="*dataType = aclDataType(Tensors::get(tensor)->spec.dtype)"),
    shim("aclnnStatus aclGetRawTensorAddr(const aclTensor* tensor, out void** addr)", body="*addr = Tensors::get(tensor)->data"),
    shim("aclnnStatus aclSetRawTensorAddr(aclTensor* tensor, nullable void* addr)", body="Tensors::get(tensor)->data = addr"),
    shim("aclScalar* aclCreateScalar(void* value, aclDataType dataType)"),
    shim("aclnnStatus aclDestroyScalar(nullable const aclScalar* scalar)", body="scalar && Scalars::remove(scalar)"),
    shim("aclIntArray* aclCreateIntArray(const int64_t value[], count uint64_t size)", body='IntArrays::add({copy_array(value, size, "value")})'),
    shim("aclnnStatus aclGetIntArraySize(const aclIntArray* array, out uint64_t* size)", body="*size = IntArrays::get(array)->items.size()"),
    shim("aclnnStatus aclDestroyIntArray(nullable const aclIntArray* array)", body="array && IntArrays::remove(array)"),
    shim("aclFloatArray* aclCreateFloatArray(const float value[], count uint64_t size)", body='FloatArrays::add({copy_array(value, size, "value")})'),
    shim("aclnnStatus aclGetFloatArraySize(const aclFloatArray* array, out uint64_t* size)", body="*size = FloatArrays::get(array)->items.size()"),
    shim("aclnnStatus aclDestroyFloatArray(nullable const aclFloatArray* array)", body="array && FloatArrays::remove(array)"),
    shim("aclBoolArray* aclCreateBoolArray(const bool value[], count uint64_t size)", body='BoolArrays::add({copy_array(value, size, "value")})'),
    shim("aclnnStatus aclGetBoolArraySize(const aclBoolArray* array, out uint64_t* size)", body="*size = BoolArrays::get(array)->items.size()"),
    shim("aclnnStatus aclDestroyBoolArray(nullable const aclBoolArray* array)", body="array && BoolArrays::remove(array)"),
    shim("aclTensorList* aclCreateTensorList(const aclTensor* const value[], count uint64_t size)", body='TensorLists::add({copy_array(value, size, "value")})'),
    shim("aclnnStatus aclGetTensorListSize(const aclTensorList* array, out uint64_t* size)", body="*size = TensorLists::get(array)->items.size()"),
    shim("aclnnStatus aclDestroyTensorList(nullable const aclTensorList* array)"),
    shim("aclScalarList* aclCreateScalarList(const aclScalar* const value[], count uint64_t size)", body='ScalarLists::add({copy_array(value, size, "value")})'),
    shim("aclnnStatus aclGetScalarListSize(const aclScalarList* array, out uint64_t* size)", body="*size = ScalarLists::get(array)->items.size()"),
    shim("aclnnStatus aclDestroyScalarList(nullable const aclScalarList* array)"),
    shim("aclnnStatus aclDestroyAclOpExecutor(aclOpExecutor* executor)"),
    shim("aclnnStatus aclSetAclOpExecutorRepeatable(aclOpExecutor* executor)"),
    *(shim(f"aclnnStatus {stem}{role}TensorAddr({_REBINDING})") for stem in _SET for role in _ROLES),
    *(shim(f"aclnnStatus {stem}Dynamic{role}TensorAddr({_LIST_REBINDING})") for stem in _SET for role in _ROLES),
)

ACLNN_BASE = (
    shim("aclnnStatus aclnnInit(nullable const char* configPath)"),
    shim("aclnnStatus aclnnFinalize()"),
)

MATMUL_WEIGHT = (
    shim("aclnnStatus aclnnCalculateMatmulWeightSizeV2(const aclIntArray* tensorShape, aclDataType dataType, out uint64_t* weightTensorSize)"),
    shim("aclnnStatus aclnnCalculateMatmulWeightSize(const aclIntArray* tensorShape, out uint64_t* weightTensorSize)", body="api::aclnnCalculateMatmulWeightSizeV2(tensorShape, ACL_FLOAT16, weightTensorSize)"),
)

SUPER_KERNEL = (
    both("aclError aclskScopeBegin(nullable const char* scopeName, nullable aclrtStream stream)"),
    both("aclError aclskScopeEnd(nullable const char* scopeName, nullable aclrtStream stream)"),
    both("aclError aclskOptimize(aclmdlRI model, nullable aclskOptions* options)"),
)

DRIVER = (
    # torch_npu counts devices through this, and applies ASCEND_RT_VISIBLE_DEVICES itself.
    shim("aclError drvGetDevNum(out uint32_t* num)"),
)

PROF = ACLPROF
FUNCTIONS = (*DRIVER, *PROF, *MSPTI, *BASE_RT, *RT, *BASE_MDL, *OP, *OP_COMPILER, *MDL, *DVPP, *ACLNN_META, *ACLNN_BASE, *MATMUL_WEIGHT, *SUPER_KERNEL, *COMMUNICATORS, *COLLECTIVES)

CALLS = (
    *(each.name for each in FUNCTIONS if each.home is not Home.SHIM),
    # What the shim asks for on its own account.
    "find_context",
    "check_peer_access",
    "check_capture_allows",
    "check_uncaptured",
    "run_at_once",
    "malloc_in_order",
    "reclaim_memory",
    "take_internal_callback",
    "check_malloc_config",
    "check_super_kernel_options",
    "check_model_header",
    "begin_profile",
    "end_profile",
    "read_profile",
)
"""What the daemon serves. A `Call` names one by its place here."""

WITHDRAWN_CALLS = ("aclrtProcessReport", "aclrtProcessHostFunc")
"""If a thread stops waiting for one of these, `Unfollow` has the daemon take its answer back."""

ABANDONED_CALLS = (
    *("aclrtResetDevice", "aclrtResetDeviceForce", "aclrtDestroyContext", "run_at_once", "HcclCommDestroy"),
    *(
        each.name
        for each in FUNCTIONS
        if each.home is not Home.SHIM
        and any(parameter.c_type == "aclrtStream" for parameter in each.parameters)
        and not any(parameter.is_result for parameter in each.parameters)
    ),
)
"""These may wait for a stream's work. A thread may stop waiting, since the answer holds nothing."""
