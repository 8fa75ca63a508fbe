"""The C types and constants, by header. Those that our own rules refer to are in `enums`."""

from ..aipp import SETTINGS_INPUT
from ..codes import AclnnCode, Code
from ..enums import (
    CaptureMode,
    CaptureStatus,
    DataType,
    EventFlag,
    Format,
    MemoryAttribute,
    Progress,
    RecordedStatus,
    RunMode,
    StreamAttribute,
    StreamFlag,
    ValueTest,
)
from ..models import GEAR_INPUT
from .declarations import (
    Alias,
    Callback,
    Constants,
    Declaration,
    Enumeration,
    Macro,
    Opaque,
    Record,
    listed,
    prefixed,
)
from .overloads import OVERLOADS

BASE_RT: tuple[Declaration, ...] = (
    Constants({"ACL_SUCCESS": 0, "ACL_RT_SUCCESS": 0, **prefixed("ACL_ERROR_", Code)}),
    Macro("ACL_FUNC_VISIBILITY", ""),
    Macro("ACL_APP_LOG(level, ...)", "aclAppLog(level, __func__, __FILE__, __LINE__, __VA_ARGS__)"),
    Alias("aclrtStream", "void*"),
    Alias("aclmdlRITask", "void*"),
    Alias("aclrtEvent", "void*"),
    Alias("aclrtContext", "void*"),
    Alias("aclrtNotify", "void*"),
    Alias("aclrtCntNotify", "void*"),
    Alias("aclrtLabel", "void*"),
    Alias("aclrtLabelList", "void*"),
    Alias("aclrtMbuf", "void*"),
    Alias("aclError", "int"),
    Alias("aclFloat16", "uint16_t"),
    Opaque("aclDataBuffer"),
    Alias("aclrtAllocatorDesc", "void*"),
    Alias("aclrtAllocator", "void*"),
    Alias("aclrtAllocatorBlock", "void*"),
    Alias("aclrtAllocatorAddr", "void*"),
    Alias("aclrtTaskGrp", "void*"),
    Enumeration("aclDataType", prefixed("ACL_", DataType)),
    Enumeration("aclFormat", {**prefixed("ACL_FORMAT_", Format), "ACL_FRACTAL_Z_3D": 33}),
    Enumeration("aclLogLevel", listed("ACL_", "DEBUG INFO WARNING ERROR")),
    Enumeration("aclMemType", listed("ACL_MEMTYPE_", "DEVICE HOST HOST_COMPILE_INDEPENDENT")),
    Enumeration("aclSysParamOpt", listed("ACL_OPT_", "DETERMINISTIC ENABLE_DEBUG_KERNEL STRONG_CONSISTENCY ENABLE_KERNEL_EARLY_START")),
    Enumeration("aclCannAttr", listed("ACL_CANN_ATTR_", "UNDEFINED=-1 INF_NAN BF16 JIT_COMPILE")),
    Enumeration("aclDeviceInfo", listed("ACL_DEVICE_INFO_", "UNDEFINED=-1 AI_CORE_NUM VECTOR_CORE_NUM L2_SIZE")),
)

ALLOCATOR: tuple[Declaration, ...] = (
    Callback("aclrtAllocatorAllocFunc", "void*", "aclrtAllocator allocator, size_t size"),
    Callback("aclrtAllocatorFreeFunc", "void", "aclrtAllocator allocator, aclrtAllocatorBlock block"),
    Callback("aclrtAllocatorAllocAdviseFunc", "void*", "aclrtAllocator allocator, size_t size, aclrtAllocatorAddr addr"),
    Callback("aclrtAllocatorGetAddrFromBlockFunc", "void*", "aclrtAllocatorBlock block"),
)

RT: tuple[Declaration, ...] = (
    Constants({**prefixed("ACL_EVENT_", EventFlag), **prefixed("ACL_STREAM_", StreamFlag)}, "U"),
    Constants(prefixed("ACL_STREAM_WAIT_VALUE_", ValueTest), "U"),
    Constants(listed("ACL_DEV_FEATURE_", "SUPPORT=1 NOT_SUPPORT=0")),
    Constants(listed("ACL_HOST_DEVICE_CONNECT_TYPE_", "PCIE HCCS UB")),
    Constants(listed("ACL_RT_IPC_MEM_ATTR_ACCESS_LINK_", "SIO HCCS UB_ONE_PORT_PATH UB_MULTI_PORT_PATH")),
    Constants(listed("ACL_DEVICE_FORM_FACTOR_", "POD A_K A_X PCIE_CARD")),
    Constants(listed("ACL_PKG_VERSION_", "MAX_SIZE=128 PARTS_MAX_SIZE=64")),
    Constants(listed("", "ACL_MAJOR_VERSION=1 ACL_MINOR_VERSION=17 ACL_PATCH_VERSION=0 MAX_MEM_UCE_INFO_ARRAY_SIZE=128 UCE_INFO_RESERVED_SIZE=14 ACL_RT_MEM_UCE_INFO_MAX_NUM=20")),
    Constants(listed("ACL_NOTIFY_", "DEFAULT DEVICE_USE_ONLY"), "U"),
    Constants(listed("ACL_RT_MEM_", "ATTACH_GLOBAL=1 LINK_IDX_0=0 LINK_IDX_1 TYPE_DEV TYPE_DVPP=8 TYPE_RSVD=16"), "U"),
    Constants(listed("ACL_EVENT_", "RECORD_DEFAULT RECORD_EXTERNAL WAIT_DEFAULT=0 WAIT_EXTERNAL"), "U"),
    Constants(listed("ACL_RT_BINARY_MAGIC_ELF_", "AICORE=0x43554245 VECTOR_CORE=0x41415246 CUBE_CORE=0x41494343"), "U"),
    Constants(listed("ACL_", "CONTINUE_ON_FAILURE STOP_ON_FAILURE RT_MAX_RECORD_PA_NUM_PER_DEV=20 IPC_EVENT_HANDLE_SIZE=64 RT_CMO_MAX_BARRIER_NUM=6"), "U"),
    Constants(listed("ACL_RT_NOTIFY_", "EXPORT_FLAG_DEFAULT EXPORT_FLAG_DISABLE_PID_VALIDATION=2 IMPORT_FLAG_DEFAULT=0 IMPORT_FLAG_ENABLE_PEER_ACCESS=2"), "UL"),
    Constants(listed("ACL_RT_IPC_MEM_", "EXPORT_FLAG_DEFAULT EXPORT_FLAG_DISABLE_PID_VALIDATION IMPORT_FLAG_DEFAULT=0 IMPORT_FLAG_ENABLE_PEER_ACCESS"), "UL"),
    Constants(listed("ACL_RT_VMM_EXPORT_FLAG_", "DEFAULT DISABLE_PID_VALIDATION"), "UL"),
    Constants(listed("ACL_HOST_REG_", "MAPPED=2 IOMEMORY=4 READONLY=8 PINNED=0x10000000"), "UL"),
    Constants(listed("ACL_MDLRI_DEBUG_JSON_PRINT_", "SUMMARY VERBOSE"), "UL"),
    Constants(listed("ACL_RT_DEVS_TOPOLOGY_", "HCCS=1 PIX PIB=4 PHB=8 SYS=16 SIO=32 HCCS_SW=64"), "ULL"),
    Enumeration("aclrtRunMode", prefixed("ACL_", RunMode)),
    Enumeration("aclrtTsId", listed("ACL_TS_ID_", "AICORE AIVECTOR RESERVED")),
    Enumeration("aclrtEventStatus", {**prefixed("ACL_EVENT_STATUS_", Progress), "ACL_EVENT_STATUS_RESERVED": 2}),
    Enumeration("aclrtEventRecordedStatus", prefixed("ACL_EVENT_RECORDED_STATUS_", RecordedStatus)),
    Enumeration("aclrtEventWaitStatus", {**prefixed("ACL_EVENT_WAIT_STATUS_", Progress), "ACL_EVENT_WAIT_STATUS_RESERVED": 0xFFFF}),
    Enumeration("aclrtStreamStatus", {**prefixed("ACL_STREAM_STATUS_", Progress), "ACL_STREAM_STATUS_RESERVED": 0xFFFF}),
    Enumeration("aclrtCallbackBlockType", listed("ACL_CALLBACK_", "NO_BLOCK BLOCK")),
    Enumeration("aclrtMemcpyKind", listed("ACL_MEMCPY_", "HOST_TO_HOST HOST_TO_DEVICE DEVICE_TO_HOST DEVICE_TO_DEVICE DEFAULT HOST_TO_BUF_TO_DEVICE INNER_DEVICE_TO_DEVICE INTER_DEVICE_TO_DEVICE")),
    Enumeration("aclrtMemManagedAdviseType", listed("ACL_MEM_ADVISE_", "SET_READ_MOSTLY UNSET_READ_MOSTLY SET_PREFERRED_LOCATION UNSET_PREFERRED_LOCATION SET_ACCESSED_BY UNSET_ACCESSED_BY")),
    Enumeration("aclrtMemManagedLocationType", listed("ACL_MEM_LOCATIONTYPE_", "INVALID DEVICE HOST HOST_NUMA HOST_NUMA_CURRENT")),
    Record("aclrtMemManagedLocation", "aclrtMemManagedLocationType type; int32_t id;"),
    Enumeration("aclrtMemMallocPolicy", listed("ACL_MEM_", "MALLOC_HUGE_FIRST MALLOC_HUGE_ONLY MALLOC_NORMAL_ONLY MALLOC_HUGE_FIRST_P2P MALLOC_HUGE_ONLY_P2P MALLOC_NORMAL_ONLY_P2P MALLOC_HUGE1G_ONLY MALLOC_HUGE1G_ONLY_P2P TYPE_LOW_BAND_WIDTH=256 TYPE_HIGH_BAND_WIDTH=0x1000 ACCESS_USER_SPACE_READONLY=0x100000")),
    Enumeration("aclrtHostRegisterType", listed("ACL_HOST_REGISTER_", "MAPPED IOMEMORY=4 READONLY=8")),
    Enumeration("aclrtMallocAttrType", listed("ACL_RT_MEM_ATTR_", "RSV MODULE_ID DEVICE_ID VA_FLAG")),
    Record("aclrtMallocAttrValue", "uint16_t moduleId; uint32_t deviceId; uint32_t vaFlag; uint8_t rsv[8];", "union"),
    Record("aclrtMallocAttribute", "aclrtMallocAttrType attr; aclrtMallocAttrValue value;"),
    Record("aclrtMallocConfig", "aclrtMallocAttribute* attrs; size_t numAttrs;"),
    Record("aclrtServerPid", "uint32_t sdid; int32_t* pid; size_t num;"),
    Enumeration("aclrtMemAttr", prefixed("ACL_", MemoryAttribute)),
    Enumeration("aclrtMemPgType", listed("", "NORMAL_PAGE_TYPE HUGE_PAGE_TYPE HUGE1G_PAGE_TYPE")),
    Enumeration("aclrtMemType", listed("", "HBM_TYPE DDR_TYPE P2P_HBM_TYPE P2P_DDR_TYPE")),
    Enumeration("aclrtIpcMemAttrType", listed("ACL_RT_IPC_MEM_ATTR_ACCESS_", "LINK")),
    Enumeration("aclrtGroupAttr", listed("ACL_GROUP_", "AICORE_INT AIV_INT AIC_INT SDMANUM_INT ASQNUM_INT GROUPID_INT")),
    Enumeration("aclrtFloatOverflowMode", listed("ACL_RT_OVERFLOW_MODE_", "SATURATION INFNAN UNDEF")),
    Enumeration("aclrtStreamConfigAttr", listed("ACL_RT_STREAM_", "WORK_ADDR_PTR WORK_SIZE FLAG PRIORITY")),
    Record("aclrtStreamConfigHandle", "void* workptr; size_t workSize; size_t flag; uint32_t priority;"),
    Opaque("aclrtUtilizationExtendInfo"),
    Record("aclrtUtilizationInfo", "int32_t cubeUtilization; int32_t vectorUtilization; int32_t aicpuUtilization; int32_t memoryUtilization; aclrtUtilizationExtendInfo* utilizationExtend;"),
    Alias("aclrtGroupInfo", "struct tagRtGroupInfo"),
    Alias("aclrtExceptionInfo", "struct rtExceptionInfo"),
    Enumeration("aclrtMemLocationType", listed("ACL_MEM_LOCATION_TYPE_", "HOST DEVICE UNREGISTERED MANAGED HOST_NUMA")),
    Record("aclrtMemLocation", "uint32_t id; aclrtMemLocationType type;"),
    Record("aclrtPtrAttributes", "aclrtMemLocation location; uint32_t pageSize; uint32_t rsv[4];"),
    Record("aclrtMemUsageInfo", "char name[32]; uint64_t curMemSize; uint64_t memPeakSize; size_t reserved[8];"),
    Enumeration("aclrtMemManagedRangeAttribute", listed("ACL_MEM_RANGE_ATTRIBUTE_", "READ_MOSTLY=1 PREFERRED_LOCATION ACCESSED_BY PREFERRED_LOCATION_TYPE PREFERRED_LOCATION_ID LAST_PREFETCH_LOCATION LAST_PREFETCH_LOCATION_TYPE LAST_PREFETCH_LOCATION_ID")),
    Enumeration("aclrtMemAllocationType", listed("ACL_MEM_ALLOCATION_TYPE_", "PINNED")),
    Enumeration("aclrtMemHandleType", listed("ACL_MEM_HANDLE_TYPE_", "NONE POSIX=2")),
    Enumeration("aclrtMemSharedHandleType", listed("ACL_MEM_SHARE_HANDLE_TYPE_", "DEFAULT=1 FABRIC")),
    Record("aclrtMemFabricHandle", "uint8_t data[128];"),
    Record("aclrtPhysicalMemProp", "aclrtMemHandleType handleType; aclrtMemAllocationType allocationType; aclrtMemAttr memAttr; aclrtMemLocation location; uint64_t reserve;"),
    Enumeration("aclrtMemGranularityOptions", listed("ACL_RT_MEM_ALLOC_GRANULARITY_", "MINIMUM RECOMMENDED UNDEF=0xffff")),
    Alias("aclrtDrvMemHandle", "void*"),
    Callback("aclrtCallback", "void", "void* userData"),
    Callback("aclrtHostFunc", "void", "void* args"),
    Callback("aclrtExceptionInfoCallback", "void", "aclrtExceptionInfo* exceptionInfo"),
    Callback("aclrtOpExceptionCallback", "void", "aclrtExceptionInfo* exceptionInfo, void* userData"),
    Enumeration("aclrtDeviceStatus", listed("ACL_RT_DEVICE_STATUS_", "NORMAL ABNORMAL END=0xffff")),
    Alias("aclrtBinary", "void*"),
    Alias("aclrtBinHandle", "void*"),
    Alias("aclrtFuncHandle", "void*"),
    Alias("aclrtArgsHandle", "void*"),
    Alias("aclrtParamHandle", "void*"),
    Alias("aclmdlRI", "void*"),
    Enumeration("aclmdlRICaptureMode", prefixed("ACL_MODEL_RI_CAPTURE_MODE_", CaptureMode)),
    Enumeration("aclmdlRICaptureStatus", prefixed("ACL_MODEL_RI_CAPTURE_STATUS_", CaptureStatus)),
    Record("aclrtMemUceInfo", "void* addr; size_t len; size_t reserved[UCE_INFO_RESERVED_SIZE];"),
    Enumeration("aclrtErrorType", listed("ACL_RT_", "NO_ERROR ERROR_MEMORY ERROR_L2 ERROR_AICORE ERROR_LINK ERROR_L3_PORT ERROR_OTHERS=0xffff")),
    Enumeration("aclrtAicoreErrorType", listed("ACL_RT_AICORE_ERROR_", "UNKNOWN SW HW_LOCAL")),
    Record("aclrtMemUceInfoArray", "size_t arraySize; aclrtMemUceInfo memUceInfoArray[ACL_RT_MEM_UCE_INFO_MAX_NUM];"),
    Record("aclrtErrorInfoDetail", "aclrtMemUceInfoArray uceInfo; aclrtAicoreErrorType aicoreErrType;", "union"),
    Record("aclrtErrorInfo", "uint8_t tryRepair; uint8_t hasDetail; uint8_t reserved[2]; aclrtErrorType errorType; aclrtErrorInfoDetail detail;"),
    Enumeration("aclrtCmoType", listed("ACL_RT_CMO_TYPE_", "PREFETCH WRITEBACK INVALID FLUSH")),
    Enumeration("aclrtLastErrLevel", listed("ACL_RT_THREAD_", "LEVEL")),
    Enumeration("aclrtBinaryLoadOptionType", listed("ACL_RT_BINARY_LOAD_OPT_", "LAZY_LOAD=1 LAZY_MAGIC MAGIC=2 CPU_KERNEL_MODE")),
    Record("aclrtBinaryLoadOptionValue", "uint32_t isLazyLoad; uint32_t magic; int32_t cpuKernelMode; uint32_t rsv[4];", "union"),
    Record("aclrtBinaryLoadOption", "aclrtBinaryLoadOptionType type; aclrtBinaryLoadOptionValue value;"),
    Record("aclrtBinaryLoadOptions", "aclrtBinaryLoadOption* options; size_t numOpt;"),
    Enumeration("aclrtEngineType", listed("ACL_RT_ENGINE_TYPE_", "AIC AIV")),
    Record("dim3", "uint32_t x; uint32_t y; uint32_t z;"),
    Enumeration("aclrtLaunchKernelAttrId", listed("ACL_RT_LAUNCH_KERNEL_ATTR_", "SCHEM_MODE=1 LOCAL_MEMORY_SIZE DYN_UBUF_SIZE=2 ENGINE_TYPE BLOCKDIM_OFFSET BLOCK_TASK_PREFETCH DATA_DUMP TIMEOUT TIMEOUT_US ENABLE_PROFILING")),
    Record("aclrtTimeoutUs", "uint32_t timeoutLow; uint32_t timeoutHigh;"),
    Record("aclrtLaunchKernelAttrValue", "uint8_t schemMode; uint32_t localMemorySize; uint32_t dynUBufSize; aclrtEngineType engineType; uint32_t blockDimOffset; uint8_t isBlockTaskPrefetch; uint8_t isDataDump; uint16_t timeout; aclrtTimeoutUs timeoutUs; uint8_t enableProfiling; uint32_t rsv[4];", "union"),
    Record("aclrtLaunchKernelAttr", "aclrtLaunchKernelAttrId id; aclrtLaunchKernelAttrValue value;"),
    Record("aclrtLaunchKernelCfg", "aclrtLaunchKernelAttr* attrs; size_t numAttrs;"),
    Enumeration("aclrtStreamAttr", prefixed("ACL_STREAM_ATTR_", StreamAttribute)),
    Record("aclrtStreamAttrValue", "uint64_t failureMode; uint32_t overflowSwitch; uint32_t userCustomTag; uint32_t cacheOpInfoSwitch; uint32_t streamPriority; uint32_t reserve[4];", "union"),
    Enumeration("aclmdlRITaskType", listed("ACL_MODEL_RI_TASK_", "DEFAULT KERNEL EVENT_RECORD EVENT_WAIT EVENT_RESET VALUE_WRITE VALUE_WAIT")),
    Record("aclmdlRIKernelTaskParams", "aclrtFuncHandle funcHandle; aclrtLaunchKernelCfg* cfg; void* args; uint32_t isHostArgs; size_t argsSize; uint32_t numBlocks; uint32_t rsv[10];"),
    Record("aclmdlRIEventRecordTaskParams", "aclrtEvent event; uint32_t eventFlag; uint32_t recordFlag;"),
    Record("aclmdlRIEventWaitTaskParams", "aclrtEvent event; uint32_t eventFlag; uint32_t waitFlag;"),
    Record("aclmdlRIEventResetTaskParams", "aclrtEvent event; uint32_t eventFlag; uint32_t resetFlag;"),
    Record("aclmdlRIValueWriteTaskParams", "void* devAddr; uint64_t value;"),
    Record("aclmdlRIValueWaitTaskParams", "void* devAddr; uint64_t value; uint32_t flag;"),
    Record("aclmdlRITaskParams", "aclmdlRITaskType type; uint32_t rsv0[3]; aclrtTaskGrp taskGrp; void* opInfoPtr; size_t opInfoSize; uint8_t rsv1[32]; union { uint8_t rsv2[128]; struct aclmdlRIKernelTaskParams kernelTaskParams; struct aclmdlRIEventRecordTaskParams eventRecordTaskParams; struct aclmdlRIEventWaitTaskParams eventWaitTaskParams; struct aclmdlRIEventResetTaskParams eventResetTaskParams; struct aclmdlRIValueWriteTaskParams valueWriteTaskParams; struct aclmdlRIValueWaitTaskParams valueWaitTaskParams; };"),
    Enumeration("aclrtDevAttr", listed("ACL_DEV_ATTR_", "AICPU_CORE_NUM=1 AICORE_CORE_NUM=101 CUBE_CORE_NUM VECTOR_CORE_NUM=201 WARP_SIZE MAX_THREAD_PER_VECTOR_CORE LOCAL_MEM_PER_VECTOR_CORE UBUF_PER_VECTOR_CORE=204 MAX_GRID_DIM_X MAX_GRID_DIM_Y MAX_GRID_DIM_Z MAX_BLOCK_PER_GRID MAX_THREADS_PER_BLOCK MAX_BLOCK_DIM_X MAX_BLOCK_DIM_Y MAX_BLOCK_DIM_Z TOTAL_GLOBAL_MEM_SIZE=301 L2_CACHE_SIZE SMP_ID=401 PHY_CHIP_ID SUPER_POD_DEVIDE_ID SUPER_POD_DEVICE_ID=403 SUPER_POD_SERVER_ID SUPER_POD_ID CUST_OP_PRIVILEGE MAINBOARD_ID HD_CONNECT_TYPE DEVICE_FORM_FACTOR IS_VIRTUAL=501 NPU_ARCH=601")),
    Enumeration("aclrtDevFeatureType", listed("ACL_FEATURE_", "TSCPU_TASK_UPDATE_SUPPORT_AIC_AIV=1 SYSTEM_MEMQ_EVENT_CROSS_DEV=21")),
    Enumeration("aclrtReduceKind", listed("ACL_RT_MEMCPY_SDMA_AUTOMATIC_", "SUM=10 MAX MIN EQUAL")),
    Enumeration("aclrtDevResLimitType", listed("ACL_RT_DEV_RES_", "CUBE_CORE VECTOR_CORE")),
    Enumeration("aclrtCondition", listed("ACL_RT_", "EQUAL NOT_EQUAL GREATER GREATER_OR_EQUAL LESS LESS_OR_EQUAL")),
    Enumeration("aclrtCompareDataType", listed("ACL_RT_SWITCH_", "INT32 INT64")),
    Record("aclrtBarrierCmoInfo", "aclrtCmoType cmoType; uint32_t barrierId;"),
    Record("aclrtBarrierTaskInfo", "size_t barrierNum; aclrtBarrierCmoInfo cmoInfo[ACL_RT_CMO_MAX_BARRIER_NUM];"),
    Record("aclrtMemcpyBatchAttr", "aclrtMemLocation dstLoc; aclrtMemLocation srcLoc; uint8_t rsv[16];"),
    Record("aclrtPlaceHolderInfo", "uint32_t addrOffset; uint32_t dataOffset;"),
    Record("aclrtRandomParaInfo", "uint8_t isAddr; uint8_t valueOrAddr[8]; uint8_t size; uint8_t rsv[6];"),
    Record("aclrtDropoutBitmaskInfo", "aclrtRandomParaInfo dropoutRation;"),
    Record("aclrtUniformDisInfo", "aclrtRandomParaInfo min; aclrtRandomParaInfo max;"),
    Record("aclrtNormalDisInfo", "aclrtRandomParaInfo mean; aclrtRandomParaInfo stddev;"),
    Enumeration("aclrtRandomNumFuncType", listed("ACL_RT_RANDOM_NUM_FUNC_TYPE_", "DROPOUT_BITMASK UNIFORM_DIS NORMAL_DIS TRUNCATED_NORMAL_DIS")),
    Record("aclrtRandomNumFuncParaInfo", "aclrtRandomNumFuncType funcType; union { aclrtDropoutBitmaskInfo dropoutBitmaskInfo; aclrtUniformDisInfo uniformDisInfo; aclrtNormalDisInfo normalDisInfo; } paramInfo;"),
    Record("aclrtRandomNumTaskInfo", "aclDataType dataType; aclrtRandomNumFuncParaInfo randomNumFuncParaInfo; void* randomParaAddr; void* randomResultAddr; void* randomCounterAddr; aclrtRandomParaInfo randomSeed; aclrtRandomParaInfo randomNum; uint8_t rsv[8];"),
    Enumeration("aclrtDeviceTaskAbortStage", listed("ACL_RT_DEVICE_TASK_ABORT_", "PRE POST")),
    Enumeration("aclrtUpdateTaskAttrId", listed("ACL_RT_UPDATE_", "RANDOM_TASK=1 AIC_AIV_TASK")),
    Record("aclrtRandomTaskUpdateAttr", "void* srcAddr; size_t size; uint32_t rsv[4];"),
    Record("aclrtAicAivTaskUpdateAttr", "void* binHandle; void* funcEntryAddr; void* blockDimAddr; uint32_t rsv[4];"),
    Record("aclrtUpdateTaskAttrVal", "aclrtRandomTaskUpdateAttr randomTaskAttr; aclrtAicAivTaskUpdateAttr aicAivTaskAttr;", "union"),
    Record("aclrtTaskUpdateInfo", "aclrtUpdateTaskAttrId id; aclrtUpdateTaskAttrVal val;"),
    Enumeration("aclrtDeviceState", listed("ACL_RT_DEVICE_STATE_", "SET_PRE SET_POST RESET_PRE RESET_POST")),
    Callback("aclrtDeviceStateCallback", "void", "int32_t deviceId, aclrtDeviceState state, void* args"),
    Enumeration("aclrtSnapShotStage", listed("ACL_RT_SNAPSHOT_", "LOCK_PRE BACKUP_PRE BACKUP_POST RESTORE_PRE RESTORE_POST UNLOCK_POST")),
    Callback("aclrtSnapShotCallBack", "uint32_t", "int32_t deviceId, void* args"),
    Record("aclrtSnapShotBackupArgs", "uint32_t backupFlags; char reserved[60];"),
    Record("aclrtSnapShotRestoreArgs", "uint32_t restoreFlags; char reserved[60];"),
    Record("aclrtUuid", "char bytes[16];"),
    Enumeration("aclrtStreamState", listed("ACL_RT_STREAM_STATE_", "CREATE_POST=1 DESTROY_PRE")),
    Callback("aclrtStreamStateCallback", "void", "aclrtStream stm, aclrtStreamState state, void* args"),
    Callback("aclrtDeviceTaskAbortCallback", "int32_t", "int32_t deviceId, aclrtDeviceTaskAbortStage stage, uint32_t timeout, void* args"),
    Enumeration("aclrtFuncAttribute", listed("ACL_FUNC_ATTR_KERNEL_", "TYPE=1 RATIO SCHED_MODE")),
    Enumeration("aclrtKernelType", listed("ACL_KERNEL_TYPE_", "AICORE CUBE VECTOR MIX AICPU=100")),
    Enumeration("aclrtCntNotifyRecordMode", listed("ACL_RT_CNT_NOTIFY_RECORD_", "SET_VALUE_MODE ADD_MODE BIT_OR_MODE BIT_AND_MODE=4")),
    Record("aclrtCntNotifyRecordInfo", "aclrtCntNotifyRecordMode mode; uint32_t value;"),
    Enumeration("aclrtCntNotifyWaitMode", listed("ACL_RT_CNT_NOTIFY_WAIT_", "LESS_MODE EQUAL_MODE BIGGER_MODE BIGGER_OR_EQUAL_MODE EQUAL_WITH_BITMASK_MODE")),
    Record("aclrtCntNotifyWaitInfo", "aclrtCntNotifyWaitMode mode; uint32_t value; uint32_t timeout; uint8_t isClear; uint8_t rsv[3];"),
    Enumeration("aclrtMemAccessFlags", listed("ACL_RT_MEM_ACCESS_FLAGS_", "NONE READ READWRITE=3")),
    Record("aclrtMemAccessDesc", "aclrtMemAccessFlags flags; aclrtMemLocation location; uint8_t rsv[12];"),
    Enumeration("aclCANNPackageName", listed("ACL_PKG_NAME_", "CANN RUNTIME COMPILER HCCL TOOLKIT OPP OPP_KERNEL DRIVER")),
    Record("aclCANNPackageVersion", "char version[ACL_PKG_VERSION_MAX_SIZE]; char majorVersion[ACL_PKG_VERSION_PARTS_MAX_SIZE]; char minorVersion[ACL_PKG_VERSION_PARTS_MAX_SIZE]; char releaseVersion[ACL_PKG_VERSION_PARTS_MAX_SIZE]; char patchVersion[ACL_PKG_VERSION_PARTS_MAX_SIZE]; char reserved[ACL_PKG_VERSION_MAX_SIZE];"),
    Enumeration("aclrtHacType", listed("ACL_RT_HAC_TYPE_", "STARS AICPU AIC AIV PCIEDMA RDMA SDMA DVPP UDMA CCU")),
    Enumeration("aclrtHostMemMapCapability", listed("ACL_RT_HOST_MEM_MAP_", "NOT_SUPPORTED SUPPORTED")),
    Enumeration("aclrtMemLinkType", listed("ACL_RT_MEM_ACCESS_", "LINK_SIO LINK_HCCS UB_ONE_PORT_PATH UB_MULTI_PORT_PATH")),
    Record("aclrtIpcEventHandle", "char reserved[ACL_IPC_EVENT_HANDLE_SIZE];"),
    Record("MemAttrMapping", "uint32_t pgType; uint32_t memType; bool isHostAlloc; aclrtMemAttr memAttr;"),
    Enumeration("aclrtAtomicOperationCapability", listed("ACL_RT_ATOMIC_CAPABILITY_", "SIGNED=1 UNSIGNED REDUCATION=4 REDUCTION=4 SCALAR8=8 SCALAR16=16 SCALAR32=32 SCALAR64=64 SCALAR128=128 VECTOR32X4=256")),
    Enumeration("aclrtAtomicOperation", listed("ACL_RT_ATOMIC_OPERATION_", "INTEGER_ADD INTEGER_MIN INTEGER_MAX INTEGER_INCREMENT INTEGER_DECREMENT AND OR XOR EXCHANGE CAS FLOAT_ADD FLOAT_MIN FLOAT_MAX DMA_ADD=30 DMA_MIN DMA_MAX SIMD_SCALAR_ADD=40 SIMD_SCALAR_MIN SIMD_SCALAR_MAX SIMD_SCALAR_CAS SIMD_SCALAR_EXCH")),
    Alias("aclmdlRICondHandle", "void*"),
    Enumeration("aclmdlRICondHandleFlag", listed("ACL_MODEL_RI_COND_HANDLE_ASSIGN_", "DEFAULT=1")),
    Enumeration("aclmdlRICondTaskType", listed("ACL_MODEL_RI_COND_TYPE_", "IF WHILE SWITCH")),
    Record("aclmdlRICondTaskParams", "aclmdlRICondHandle handle; aclmdlRICondTaskType type; uint32_t size; aclmdlRI* modelRIArray;"),
    Enumeration("aclrtDeviceLimit", listed("ACL_RT_DEV_LIMIT_", "SIMT_STACK_SIZE SIMT_DVG_WARP_STACK_SIZE SIMD_STACK_SIZE SIMD_PRINTF_FIFO_SIZE_PER_CORE SIMT_PRINTF_FIFO_SIZE")),
    Enumeration("aclRegisterCallbackType", listed("ACL_REG_TYPE_", "ACL_MODEL ACL_OP_EXECUTOR ACL_OP_CBLAS ACL_OP_COMPILER ACL_TDT_CHANNEL ACL_TDT_QUEUE ACL_DVPP ACL_RETR OTHER=0xffff")),
    Callback("aclInitCallbackFunc", "aclError", "const char* configStr, size_t len, void* userData"),
    Callback("aclFinalizeCallbackFunc", "aclError", "void* userData"),
    Enumeration("aclrtProcessState", listed("ACL_RT_PROCESS_STATE_", "RUNNING LOCKED")),
)

POOLS: tuple[Declaration, ...] = (
    Alias("aclrtMemPool", "void*"),
    Enumeration("aclrtMemPoolAttr", listed("ACL_RT_MEM_POOL_", "REUSE_FOLLOW_EVENT_DEPENDENCIES=1 REUSE_ALLOW_OPPORTUNISTIC REUSE_ALLOW_INTERNAL_DEPENDENCIES ATTR_RELEASE_THRESHOLD ATTR_RESERVED_MEM_CURRENT ATTR_RESERVED_MEM_HIGH ATTR_USED_MEM_CURRENT ATTR_USED_MEM_HIGH")),
    Record("aclrtMemPoolProps", "aclrtMemAllocationType allocType; aclrtMemHandleType handleType; aclrtMemLocation location; size_t maxSize; unsigned char reserved[32];"),
)

DUMP: tuple[Declaration, ...] = (
    Constants(listed("ACL_DUMP_MAX_", "FILE_PATH_LENGTH=0x1000 SHAPE_NUM=25")),
    Constants(listed("ACL_OP_DUMP_OP_AICORE_", "ARGS=1"), "U"),
    Record("acldumpChunk", "char fileName[ACL_DUMP_MAX_FILE_PATH_LENGTH]; uint32_t bufLen; uint32_t isLastChunk; int64_t offset; int32_t flag; uint8_t dataBuf[0];"),
    Enumeration("acldumpType", listed("", "AIC_ERR_BRIEF_DUMP=1 AIC_ERR_NORM_DUMP AIC_ERR_DETAIL_DUMP DATA_DUMP OVERFLOW_DUMP")),
    Enumeration("acldumpTensorType", listed("ACL_DUMP_TENSOR_", "INPUT OUTPUT WORKSPACE")),
    Enumeration("acldumpTensorAddressType", listed("ACL_DUMP_ADDR_", "PTR PTR_PTR RAW")),
    Enumeration("acldumpTensorPlacement", listed("ACL_DUMP_PLACEMENT_", "DEVICE HOST END")),
    Record("acldumpTensorInfo", "acldumpTensorType type; size_t tensorSize; int32_t format; int32_t dataType; int64_t* tensorAddr; acldumpTensorAddressType addrType; acldumpTensorPlacement placement; uint32_t argsOffset; uint32_t shapeNum; uint32_t originShapeNum; uint64_t shape[ACL_DUMP_MAX_SHAPE_NUM]; uint64_t originShape[ACL_DUMP_MAX_SHAPE_NUM];"),
)

PLATFORM: tuple[Declaration, ...] = (
    Enumeration("aclplatformDevInfo", listed("ACL_PLATFORM_", "AICORE_CNT AICORE_UB_SIZE CUBE_CORE_CNT VECTOR_CORE_CNT L2_SIZE MEMORY_SIZE CUBE_FREQ VEC_FREQ BT_SIZE L0_A_SIZE L0_B_SIZE L0_C_SIZE L1_SIZE SOC_VERSION AIC_VERSION NPU_ARCH MEMORY_TYPE")),
    Enumeration("aclplatformCoreType", listed("ACL_PLATFORM_CORE_TYPE_", "AI_CORE VECTOR_CORE")),
    Enumeration("aclplatformNpuArch", listed("DAV_", "1001=0x3e9 2002=0x7d2 2102=0x836 2201=0x899 3002=0xbba 3003 3004 3102=0xc1e 3113=0xc29 3505=0xdb1 3510=0xdb6 5102=0x13ee 5162=0x142a RESV=0xffff")),
    Enumeration("aclplatformLocalMemType", listed("", "L0_A L0_B L0_C L1 L2 UB HBM")),
)

PROF: tuple[Declaration, ...] = (
    Constants(listed("ACL_PROF_", "ACL_API=1 TASK_TIME AICORE_METRICS=4 AICPU=8 L2CACHE=16 HCCL_TRACE=32 TRAINING_TRACE=64 MSPROFTX=128 RUNTIME_API=256 GE_API_L0=512 TASK_TIME_L0=0x800 TASK_MEMORY=0x1000 GE_API_L1=0x1000000 TASK_TIME_L2=0x2000 OP_ATTR=0x4000 TASK_TIME_L3=0x8000 API_STATS=0x400000000 AICORE_SHAPE=0x800000000"), "ULL"),
    Constants(listed("ACL_PROF_", "MAX_OP_NAME_LEN=257 MAX_OP_TYPE_LEN=65 TENSOR_DATA_SHAPE_LEN=8 EVENT_ATTR_VERSION=1")),
    Enumeration("aclprofAicoreMetrics", listed("ACL_AICORE_", "ARITHMETIC_UTILIZATION PIPE_UTILIZATION MEMORY_BANDWIDTH L0B_AND_WIDTH RESOURCE_CONFLICT_RATIO MEMORY_UB L2_CACHE PIPE_EXECUTE_UTILIZATION MEMORY_ACCESS NONE=255")),
    Enumeration("aclprofStepTag", listed("ACL_STEP_", "START END")),
    Enumeration("aclprofSubscribeOpFlag", listed("ACL_SUBSCRIBE_", "OP SUBGRAPH OP_THREAD NONE=255")),
    Enumeration("aclprofSubscribeOpAttri", listed("ACL_SUBSCRIBE_ATTRI_", "THREADID NONE")),
    Enumeration("aclprofConfigType", listed("ACL_PROF_", "ARGS_MIN STORAGE_LIMIT SYS_HARDWARE_MEM_FREQ=3 LLC_MODE SYS_IO_FREQ SYS_INTERCONNECTION_FREQ DVPP_FREQ HOST_SYS HOST_SYS_USAGE HOST_SYS_USAGE_FREQ LOW_POWER_FREQ SYS_MEM_SERVICEFLOW SYS_CPU_FREQ OPTYPE NTS_METRICS PATH ARGS_MAX")),
    Enumeration("aclprofMessageType", listed("ACL_PROF_MESSAGE_TYPE_TENSOR_", "INFO")),
    Opaque("aclprofConfig"),
    Opaque("aclprofStopConfig"),
    Opaque("aclprofAicoreEvents"),
    Opaque("aclprofSubscribeConfig"),
    Opaque("aclprofStepInfo"),
    Record("aclprofTensor", "uint32_t type; uint32_t format; uint32_t dataType; uint32_t shapeDim; uint32_t shape[ACL_PROF_TENSOR_DATA_SHAPE_LEN];"),
    Record("aclprofTensorInfo", "uint64_t opNameId; uint64_t opTypeId; uint32_t resv; uint32_t tensorNum; uint32_t kernelType; uint32_t blockNums; void* stream; aclprofTensor* tensors;"),
    Record("aclprofEventAttributes", "uint16_t version; uint16_t size; uint32_t messageType; union Message { aclprofTensorInfo* tensorInfo; } message;"),
)

TDT: tuple[Declaration, ...] = (
    Enumeration("acltdtTensorType", listed("ACL_TENSOR_DATA_", "UNDEFINED=-1 TENSOR END_OF_SEQUENCE ABNORMAL SLICE_TENSOR END_TENSOR")),
    Opaque("acltdtDataItem"),
    Opaque("acltdtDataset"),
    Opaque("acltdtChannelHandle"),
)

TDT_QUEUE: tuple[Declaration, ...] = (
    Constants(listed("ACL_TDT_QUEUE_", "PERMISSION_MANAGE=1 PERMISSION_DEQUEUE PERMISSION_ENQUEUE=4 ROUTE_UNBIND=0 ROUTE_BIND ROUTE_BIND_ABNORMAL")),
    Alias("acltdtBuf", "void*"),
    Alias("acltdtQueueAttr", "struct tagMemQueueAttr"),
    Opaque("acltdtQueueRouteList"),
    Opaque("acltdtQueueRouteQueryInfo"),
    Opaque("acltdtQueueRoute"),
    Enumeration("acltdtQueueAttrType", listed("ACL_TDT_QUEUE_", "NAME_PTR DEPTH_UINT32")),
    Enumeration("acltdtQueueRouteParamType", listed("ACL_TDT_QUEUE_ROUTE_", "SRC_UINT32 DST_UINT32 STATUS_INT32")),
    Enumeration("acltdtQueueRouteQueryMode", listed("ACL_TDT_QUEUE_ROUTE_QUERY_", "SRC DST SRC_AND_DST ABNORMAL=100")),
    Enumeration("acltdtQueueRouteQueryInfoParamType", listed("ACL_TDT_QUEUE_ROUTE_QUERY_", "MODE_ENUM SRC_ID_UINT32 DST_ID_UINT32")),
    Enumeration("acltdtAllocBufType", listed("ACL_TDT_", "NORMAL_MEM DVPP_MEM")),
)

RT_API: tuple[Declaration, ...] = (OVERLOADS,)

BASE_MDL: tuple[Declaration, ...] = (
    Constants(listed("ACL_TENSOR_", "SHAPE_RANGE_NUM=2 VALUE_RANGE_NUM=2")),
    Constants(listed("ACL_UNKNOWN_", "RANK=0xfffffffffffffffe")),
    Opaque("aclTensorDesc"),
)

MDL: tuple[Declaration, ...] = (
    Constants(listed("ACL_MODEL_STREAM_FLAG_", "HEAD DEFAULT=0x7fffffff"), "U"),
    Constants(listed("ACL_MAX_", "DIM_CNT=128 TENSOR_NAME_LEN=128 BATCH_NUM=128 HW_NUM=128 SHAPE_COUNT=128")),
    Constants(listed("ACL_", "DIM_ENDPOINTS=2 INVALID_NODE_INDEX=0xffffffff")),
    Constants(listed("ACL_MDL_LOAD_FROM_", "FILE=1 FILE_WITH_MEM MEM MEM_WITH_MEM FILE_WITH_Q MEM_WITH_Q")),
    Constants(listed("ACL_WORKSPACE_MEM_OPTIMIZE_", "DEFAULT INPUTOUTPUT")),
    Macro("ACL_DYNAMIC_TENSOR_NAME", f'"{GEAR_INPUT}"'),
    Macro("ACL_DYNAMIC_AIPP_NAME", f'"{SETTINGS_INPUT}"'),
    Macro("ACL_ATTR_NAME_DATA_DUMP_ORIGIN_OP_NAMES", '"_datadump_original_op_names"'),
    Alias("aclmdlModel", "void*"),
    *map(Opaque, ["aclmdlDataset", "aclmdlDesc", "aclmdlAIPP", "aclAippExtendInfo", "aclmdlConfigHandle", "aclmdlExecConfigHandle", "aclmdlBundleQueryInfo"]),
    Enumeration("aclAippInputFormat", listed("ACL_", """
        YUV420SP_U8=1 XRGB8888_U8 RGB888_U8 YUV400_U8 NC1HWC0DI_FP16 NC1HWC0DI_S8 ARGB8888_U8 YUYV_U8 YUV422SP_U8 AYUV444_U8
        RAW10 RAW12 RAW16 RAW24 AIPP_RESERVED=0xffff
    """)),
    Enumeration("aclmdlConfigAttr", listed("ACL_", """
        MDL_PRIORITY_INT32 MDL_LOAD_TYPE_SIZET MDL_PATH_PTR MDL_MEM_ADDR_PTR MDL_MEM_SIZET MDL_WEIGHT_ADDR_PTR
        MDL_WEIGHT_SIZET MDL_WORKSPACE_ADDR_PTR MDL_WORKSPACE_SIZET MDL_INPUTQ_NUM_SIZET MDL_INPUTQ_ADDR_PTR
        MDL_OUTPUTQ_NUM_SIZET MDL_OUTPUTQ_ADDR_PTR MDL_WORKSPACE_MEM_OPTIMIZE MDL_WEIGHT_PATH_PTR MDL_MODEL_DESC_PTR
        MDL_MODEL_DESC_SIZET MDL_KERNEL_PTR MDL_KERNEL_SIZET MDL_KERNEL_ARGS_PTR MDL_KERNEL_ARGS_SIZET MDL_STATIC_TASK_PTR
        MDL_STATIC_TASK_SIZET MDL_DYNAMIC_TASK_PTR MDL_DYNAMIC_TASK_SIZET MDL_MEM_MALLOC_POLICY_SIZET MDL_FIFO_PTR
        MDL_FIFO_SIZET MDL_WITHOUT_GRAPH_INT32 NPU_PERF_MODE MDL_RESERVED=0xffff
    """)),
    Enumeration("aclmdlAttr", listed("ACL_MDL_ATTR_PRIORITY_", "INT32")),
    Enumeration("aclmdlExecConfigAttr", listed("ACL_MDL_", """
        STREAM_SYNC_TIMEOUT EVENT_SYNC_TIMEOUT WORK_ADDR_PTR WORK_SIZET MPAIMID_SIZET AICQOS_SIZET AICOST_SIZET
        MEC_TIMETHR_SIZET EXEC_PRIORITY_INT32 NPU_PERF_MODE
    """)),
    Enumeration("aclmdlInputAippType", listed("ACL_", "DATA_WITHOUT_AIPP DATA_WITH_STATIC_AIPP DATA_WITH_DYNAMIC_AIPP DYNAMIC_AIPP_NODE")),
    Record("aclmdlAttrValue_t", "uint32_t mdlPriority; uint32_t reserved[8];", "union"),
    Record("aclmdlIODims", "char name[ACL_MAX_TENSOR_NAME_LEN]; size_t dimCount; int64_t dims[ACL_MAX_DIM_CNT];"),
    Record("aclmdlIODimsRange", "size_t rangeCount; int64_t range[ACL_MAX_DIM_CNT][ACL_DIM_ENDPOINTS];"),
    Record("aclAippDims", "aclmdlIODims srcDims; size_t srcSize; aclmdlIODims aippOutdims; size_t aippOutSize;"),
    Record("aclmdlBatch", "size_t batchCount; uint64_t batch[ACL_MAX_BATCH_NUM];"),
    Record("aclmdlHW", "size_t hwCount; uint64_t hw[ACL_MAX_HW_NUM][2];"),
    Record("aclAippInfo", (
        "aclAippInputFormat inputFormat; int32_t srcImageSizeW; int32_t srcImageSizeH; int8_t cropSwitch; "
        "int32_t loadStartPosW; int32_t loadStartPosH; int32_t cropSizeW; int32_t cropSizeH; int8_t resizeSwitch; "
        "int32_t resizeOutputW; int32_t resizeOutputH; int8_t paddingSwitch; int32_t leftPaddingSize; int32_t rightPaddingSize; "
        "int32_t topPaddingSize; int32_t bottomPaddingSize; int8_t cscSwitch; int8_t rbuvSwapSwitch; int8_t axSwapSwitch; "
        "int8_t singleLineMode; int32_t matrixR0C0; int32_t matrixR0C1; int32_t matrixR0C2; int32_t matrixR1C0; "
        "int32_t matrixR1C1; int32_t matrixR1C2; int32_t matrixR2C0; int32_t matrixR2C1; int32_t matrixR2C2; "
        "int32_t outputBias0; int32_t outputBias1; int32_t outputBias2; int32_t inputBias0; int32_t inputBias1; "
        "int32_t inputBias2; int32_t meanChn0; int32_t meanChn1; int32_t meanChn2; int32_t meanChn3; float minChn0; "
        "float minChn1; float minChn2; float minChn3; float varReciChn0; float varReciChn1; float varReciChn2; "
        "float varReciChn3; aclFormat srcFormat; aclDataType srcDatatype; size_t srcDimNum; size_t shapeCount; "
        "aclAippDims outDims[ACL_MAX_SHAPE_COUNT]; aclAippExtendInfo* aippExtend;"
    )),
    Record("aclmdlExeOMDesc", (
        "size_t workSize; size_t weightSize; size_t modelDescSize; size_t kernelSize; size_t kernelArgsSize; "
        "size_t staticTaskSize; size_t dynamicTaskSize; size_t fifoTaskSize; size_t reserved[8];"
    )),
)

DVPP: tuple[Declaration, ...] = (
    *map(Opaque, ["acldvppPicDesc", "acldvppBatchPicDesc", "acldvppRoiConfig", "acldvppResizeConfig", "acldvppBorderConfig", "acldvppLutMap", "acldvppChannelDesc", "acldvppJpegeConfig", "aclvdecChannelDesc", "acldvppStreamDesc", "aclvdecFrameConfig", "aclvencChannelDesc", "aclvencFrameConfig", "acldvppHist"]),
    Callback("aclvdecCallback", "void", "acldvppStreamDesc* input, acldvppPicDesc* output, void* userData"),
    Callback("aclvencCallback", "void", "acldvppPicDesc* input, acldvppStreamDesc* output, void* userData"),
    Enumeration("acldvppPixelFormat", listed("PIXEL_FORMAT_", """
        YUV_400 YUV_SEMIPLANAR_420 YVU_SEMIPLANAR_420 YUV_SEMIPLANAR_422 YVU_SEMIPLANAR_422 YUV_SEMIPLANAR_444
        YVU_SEMIPLANAR_444 YUYV_PACKED_422 UYVY_PACKED_422 YVYU_PACKED_422 VYUY_PACKED_422 YUV_PACKED_444 RGB_888 BGR_888
        ARGB_8888 ABGR_8888 RGBA_8888 BGRA_8888 YUV_SEMI_PLANNER_420_10BIT YVU_SEMI_PLANNER_420_10BIT YVU_PLANAR_420
        YVU_PLANAR_422 YVU_PLANAR_444 RGB_444 BGR_444 ARGB_4444 ABGR_4444 RGBA_4444 BGRA_4444 RGB_555 BGR_555 RGB_565 BGR_565
        ARGB_1555 ABGR_1555 RGBA_1555 BGRA_1555 ARGB_8565 ABGR_8565 RGBA_8565 BGRA_8565 RGB_BAYER_8BPP=50 RGB_BAYER_10BPP
        RGB_BAYER_12BPP RGB_BAYER_14BPP RGB_BAYER_16BPP BGR_888_PLANAR=70 HSV_888_PACKAGE HSV_888_PLANAR LAB_888_PACKAGE
        LAB_888_PLANAR S8C1 S8C2_PACKAGE S8C2_PLANAR S16C1 U8C1 U16C1 S32C1 U32C1 U64C1 S64C1 YUV_SEMIPLANAR_440=1000
        YVU_SEMIPLANAR_440 FLOAT32 BUTT UNKNOWN=10000
    """)),
    Enumeration("acldvppStreamFormat", listed("", "H265_MAIN_LEVEL H264_BASELINE_LEVEL H264_MAIN_LEVEL H264_HIGH_LEVEL")),
    Enumeration("acldvppChannelMode", listed("DVPP_CHNMODE_", "VPC=1 JPEGD JPEGE=4")),
    Enumeration("acldvppBorderType", listed("BORDER_", "CONSTANT REPLICATE REFLECT REFLECT_101")),
    Enumeration("aclvencChannelDescParamType", listed("ACL_VENC_", """
        THREAD_ID_UINT64 CALLBACK_PTR PIXEL_FORMAT_UINT32 ENCODE_TYPE_UINT32 PIC_WIDTH_UINT32 PIC_HEIGHT_UINT32
        KEY_FRAME_INTERVAL_UINT32 BUF_ADDR_PTR BUF_SIZE_UINT32 RC_MODE_UINT32 SRC_RATE_UINT32 MAX_BITRATE_UINT32
        MAX_IP_PROP_UINT32
    """)),
    Enumeration("acldvppJpegFormat", listed("ACL_JPEG_CSS_", "444 422 420 GRAY 440 411 UNKNOWN=1000")),
)

CBLAS: tuple[Declaration, ...] = (
    Enumeration("aclTransType", listed("ACL_TRANS_", "N T NZ NZ_T")),
    Enumeration("aclComputeType", listed("ACL_COMPUTE_", "HIGH_PRECISION LOW_PRECISION")),
)

OP: tuple[Declaration, ...] = (
    Constants(listed("ACL_COMPILE_FLAG_BIN_", "SELECTOR=1")),
    Opaque("aclopHandle"),
    Opaque("aclopAttr"),
    Opaque("aclopKernelDesc"),
    Callback("aclDataDeallocator", "void", "void* data, size_t length"),
    Enumeration("aclopEngineType", listed("ACL_ENGINE_", "SYS AICORE VECTOR")),
    Alias("aclEngineType", "aclopEngineType"),
    Callback("aclopCompileFunc", "aclError", "int numInputs, const aclTensorDesc* const inputDesc[], int numOutputs, const aclTensorDesc* const outputDesc[], const aclopAttr* opAttr, aclopKernelDesc* aclopKernelDesc"),
)

OP_COMPILER: tuple[Declaration, ...] = (
    Enumeration("aclopCompileType", listed("ACL_COMPILE_", "SYS UNREGISTERED")),
    Alias("aclCompileType", "aclopCompileType"),
    Enumeration("aclCompileOpt", listed("ACL_", "PRECISION_MODE AICORE_NUM AUTO_TUNE_MODE OP_SELECT_IMPL_MODE OPTYPELIST_FOR_IMPLMODE OP_DEBUG_LEVEL DEBUG_DIR OP_COMPILER_CACHE_MODE OP_COMPILER_CACHE_DIR OP_PERFORMANCE_MODE OP_JIT_COMPILE OP_DETERMINISTIC CUSTOMIZE_DTYPES OP_PRECISION_MODE ALLOW_HF32 PRECISION_MODE_V2 OP_DEBUG_OPTION")),
    Enumeration("aclOpCompileFlag", listed("ACL_OP_COMPILE_", "DEFAULT FUZZ")),
    Alias("aclCompileFlag", "aclOpCompileFlag"),
    Opaque("aclGraphDumpOption"),
)

ACLNN_META: tuple[Declaration, ...] = (
    Constants(prefixed("ACLNN_", AclnnCode)),
    Enumeration("aclnnSuccess", {"OK": 0}),
    Opaque("aclOpExecutor"),
    Opaque("aclTensor"),
    Opaque("aclScalar"),
    Opaque("aclIntArray"),
    Opaque("aclFloatArray"),
    Opaque("aclBoolArray"),
    Opaque("aclTensorList"),
    Opaque("aclScalarList"),
    Alias("aclnnStatus", "int32_t"),
)

_SWITCHES = {
    "Preload": "preloadMode", "SplitMode": "splitCnt", "StreamFusion": "streamFusion", "DebugSyncAll": "debugSyncAll",
    "AutoOpParallel": "enableAutoOpParallel", "DebugOpExecTrace": "enableOpExecTrace", "DebugCrossCoreSyncCheck": "enableCrossCoreSyncCheck",
    "EarlyStart": "enableEarlyStart", "DebugPerOpMaxCoreNum": "enableDebugPerOpMaxCoreNum",
}

SUPER_KERNEL: tuple[Declaration, ...] = (
    Enumeration("aclskOptionType", listed("", """
        PRELOAD_CODE SPLIT_MODE STREAM_FUSION DCCI_DISABLE_ON_KERNEL DEBUG_SYNC_ALL KERNEL_MAP AUTO_OP_PARALLEL=7
        DCCI_BEFORE_KERNEL_START DEBUG_OP_EXEC_TRACE DEBUG_CROSS_CORE_SYNC_CHECK OPT_EXTEND_OPTION DEBUG_EXTEND_OPTION
        DCCI_AFTER_KERNEL_END AGGRESSIVE_OPT_STRATEGIES UBUF_LOCK_IGNORE_KERNEL EARLY_START DEBUG_PER_OP_MAX_CORE_NUM SK_OPTION_MAX
    """), is_scoped=True),
    Enumeration("aclskPreloadMode", listed("ACLSK_PRELOAD_", "MAX PER_FUNC DISABLED MIN PER_FUNC_HALF_AIV PER_FUNC_MIN_AIV")),
    Enumeration("aclskEarlyStartValue", listed("ACLSK_EARLY_START_", "DISABLED ENABLED")),
    Enumeration("aclskValueBreakerBypassFlag", listed("ACLSK_VALUE_BREAKER_BYPASS_", "NONE PAIRED_WAIT UNPAIRED_WAIT")),
    *(Record(f"aclsk{name}Option", f"uint32_t {field};") for name, field in _SWITCHES.items()),
    Record("aclskDcciOption", "char** kernelNames; size_t kernelCnt;"),
    Record("aclskKernelMap", "char* globalName; char* sknlNames[4];"),
    Record("aclskKernelMapOption", "aclskKernelMap* kernelMaps; size_t numKernels;"),
    Record("aclskExtendOption", "char* value;"),
    Record("aclskAggressiveOptStrategies", "uint32_t eventBreakerBypass; uint32_t valueBreakerBypass; uint32_t taskBreakerBypass;"),
    Record("aclskUbufLockIgnoreKernelOption", "uint32_t ubufLockIgnoreKernelCnt; char** ubufLockIgnoreKernel;"),
    Record("aclskOption", (
        "aclskOptionType optionType; union { aclskPreloadOption preload; aclskSplitModeOption splitMode; "
        "aclskStreamFusionOption streamFusion; aclskDcciOption disableKernelDcci, dcciBeforeKernelStart, dcciAfterKernelEnd; "
        "aclskDebugSyncAllOption debugSync; aclskKernelMapOption kernelMap; aclskAutoOpParallelOption autoOpParallel; "
        "aclskDebugOpExecTraceOption debugOpExecTrace; aclskDebugCrossCoreSyncCheckOption debugCrossCoreSyncCheck; "
        "aclskExtendOption optExtend, debugExtend; aclskAggressiveOptStrategies aggressiveOpts; "
        "aclskUbufLockIgnoreKernelOption ubufLockIgnoreKernel; aclskEarlyStartOption earlyStart; "
        "aclskDebugPerOpMaxCoreNumOption debugPerOpMaxCoreNum; };"
    )),
    Record("aclskOptions", "aclskOption* options; size_t numOptions;"),
    Opaque("aclskScopeVerifyGraphInfo"),
    Opaque("aclskScopeVerifySplitResult"),
)
