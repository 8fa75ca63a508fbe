"""The types and functions of the `hccl/` headers."""

from ..codes import HcclResult
from ..hccl import CONFIG_MAGIC, NAME_BYTES, ROOT_INFO_BYTES, HcclType, Reduction
from .declarations import (
    Alias,
    Constants,
    Declaration,
    Enumeration,
    Record,
    both,
    daemon,
    listed,
    prefixed,
    refused,
    shim,
)

_NOT_SET = ("BUFFSIZE", "DETERMINISTIC", "TRAFFIC_CLASS", "SERVICE_LEVEL", "QOS")

TYPES: tuple[Declaration, ...] = (
    Enumeration("HcclResult", prefixed("HCCL_", HcclResult)),
    Alias("HcclComm", "void*"),
    Enumeration("HcclReduceOp", {**prefixed("HCCL_REDUCE_", Reduction), "HCCL_REDUCE_RESERVED": 255}),
    Enumeration("HcclDataType", {**prefixed("HCCL_DATA_TYPE_", HcclType), "HCCL_DATA_TYPE_RESERVED": 255}),
    Enumeration("HcclConfig", listed("HCCL_", "DETERMINISTIC ACCELERATOR CONFIG_RESERVED")),
    Record("HcclConfigValue", "int32_t value;", "union"),
    Constants({
        "HCCL_ROOT_INFO_BYTES": ROOT_INFO_BYTES, "COMM_NAME_MAX_LENGTH": NAME_BYTES, "UDI_MAX_LENGTH": 128, "BUFFER_NAME_MAX_LENGTH": 128,
        **listed("HCCL_COMM_", "ALGO_MAX_LENGTH=1600 RETRY_ENABLE_MAX_LENGTH=50 RETRY_PARAMS_MAX_LENGTH=128 CONFIG_INFO_BYTES=24 CONFIG_VERSION=10"),
        **listed("HCCL_COMM_DEFAULT_", "BUFFSIZE=200 DETERMINISTIC=0 OP_EXPANSION_MODE=0"),
        **{f"HCCL_COMM_{each}_CONFIG_NOT_SET": 0xFFFFFFFF for each in _NOT_SET},
        "HCCL_COMM_CONFIG_MAGIC_WORD": CONFIG_MAGIC, "HCCL_DEFAULT_SYMMETRIC_MEMORY_STRIDE": 16,
    }, "U"),
    Constants({"HCCL_COMM_EXECTIMEOUT_CONFIG_NOT_SET": -1}),
    Record("HcclRootInfo", "char internal[HCCL_ROOT_INFO_BYTES];"),
    Record("HcclCommConfig", (
        "char reserved[HCCL_COMM_CONFIG_INFO_BYTES]; uint32_t hcclBufferSize, hcclDeterministic; "
        "char hcclCommName[COMM_NAME_MAX_LENGTH], hcclUdi[UDI_MAX_LENGTH]; "
        "uint32_t hcclOpExpansionMode, hcclRdmaTrafficClass, hcclRdmaServiceLevel, hcclWorldRankID; uint64_t hcclJobID; "
        "uint8_t aclGraphZeroCopyEnable; int32_t hcclExecTimeOut; char hcclAlgo[HCCL_COMM_ALGO_MAX_LENGTH], "
        "hcclRetryEnable[HCCL_COMM_RETRY_ENABLE_MAX_LENGTH], hcclRetryParams[HCCL_COMM_RETRY_PARAMS_MAX_LENGTH], "
        "hcclBufferName[BUFFER_NAME_MAX_LENGTH]; uint32_t hcclQos; uint64_t hcclSymWinMaxMemSizePerRank;"
    )),
    Enumeration("HcclCommConfigCapability", listed("HCCL_COMM_CONFIG_", """
        BUFFER_SIZE DETERMINISTIC COMM_NAME OP_EXPANSION_MODE SUPPORT_INIT_BY_ENV WORLD_RANKID JOBID
        ACLGRAPH_ZEROCOPY_ENABLE EXEC_TIMEOUT ALGO RETRY BUFFER_NAME RESERVED
    """)),
    Enumeration("HcclSendRecvType", listed("HCCL_", "SEND RECV SEND_RECV_RESERVED")),
    Record("HcclSendRecvItem", "HcclSendRecvType sendRecvType; void* buf; uint64_t count; HcclDataType dataType; uint32_t remoteRank;"),
)

COMMUNICATORS = (
    daemon("HcclResult HcclGetRootInfo(out HcclRootInfo* rootInfo)"),
    shim("HcclResult HcclCommInitRootInfo(uint32_t nRanks, const HcclRootInfo* rootInfo, uint32_t rank, out HcclComm* comm)", body="join_ranks(Function::HcclCommInitRootInfoConfig, nullptr, nRanks, *rootInfo, rank).store(comm)"),
    both("HcclResult HcclCommInitRootInfoConfig(uint32_t nRanks, const HcclRootInfo* rootInfo, uint32_t rank, const HcclCommConfig* config, out HcclComm* comm)", body="join_ranks(Function::HcclCommInitRootInfoConfig, config, nRanks, *rootInfo, rank).store(comm)"),
    shim("HcclResult HcclCommInitClusterInfo(const char* clusterInfo, uint32_t rank, out HcclComm* comm)", body="join_ranks(Function::HcclCommInitClusterInfoConfig, nullptr, read_config(clusterInfo), rank).store(comm)"),
    both("HcclResult HcclCommInitClusterInfoConfig(const char* clusterInfo, uint32_t rank, HcclCommConfig* config, out HcclComm* comm)", body="join_ranks(Function::HcclCommInitClusterInfoConfig, config, read_config(clusterInfo), rank).store(comm)"),
    both("HcclResult HcclCreateSubCommConfig(HcclComm* comm, count uint32_t rankNum, uint32_t rankIds[], uint64_t subCommId, uint32_t subCommRankId, HcclCommConfig* config, out HcclComm* subComm)", body='join_ranks(Function::HcclCreateSubCommConfig, config, *comm, copy_array(rankIds, rankNum, "rankIds"), subCommId, subCommRankId).store(subComm)'),
    both("HcclResult HcclCommInitAll(count uint32_t ndev, int32_t devices[], out HcclComm* comms)"),
    daemon("HcclResult HcclCommDestroy(HcclComm comm)"),
    daemon("HcclResult HcclGetRankSize(HcclComm comm, out uint32_t* rankSize)"),
    daemon("HcclResult HcclGetRankId(HcclComm comm, out uint32_t* rank)"),
    daemon("HcclResult HcclGetCommName(HcclComm comm, out char* commName)"),
    daemon("HcclResult HcclGetCommAsyncError(HcclComm comm, out HcclResult* asyncError)"),
    daemon("HcclResult HcclSetConfig(HcclConfig config, HcclConfigValue configValue)"),
    daemon("HcclResult HcclGetConfig(HcclConfig config, out HcclConfigValue* configValue)"),
    daemon("HcclResult HcclGroupStart()"),
    daemon("HcclResult HcclGroupEnd()"),
    daemon("HcclResult HcclBarrier(HcclComm comm, aclrtStream stream)"),
    shim("void HcclCommConfigInit(HcclCommConfig* config)"),
    shim("uint32_t HcclGetCommConfigCapability()", body="HCCL_COMM_CONFIG_RESERVED"),
    shim("const char* HcclGetErrorString(HcclResult code)", body="hccl_error_text(code)"),
)

_SEND, _RECEIVE, _ON = "nullable void* sendBuf", "nullable void* recvBuf", "HcclComm comm, aclrtStream stream"
_FROM, _TO = "nullable const void* sendBuf", "nullable const void* recvBuf"

COLLECTIVES = (
    daemon(f"HcclResult HcclAllReduce({_SEND}, {_RECEIVE}, uint64_t count, HcclDataType dataType, HcclReduceOp op, {_ON})"),
    daemon(f"HcclResult HcclReduce({_SEND}, {_RECEIVE}, uint64_t count, HcclDataType dataType, HcclReduceOp op, uint32_t root, {_ON})"),
    daemon(f"HcclResult HcclBroadcast(nullable void* buf, uint64_t count, HcclDataType dataType, uint32_t root, {_ON})"),
    daemon(f"HcclResult HcclScatter({_SEND}, {_RECEIVE}, uint64_t recvCount, HcclDataType dataType, uint32_t root, {_ON})"),
    daemon(f"HcclResult HcclAllGather({_SEND}, {_RECEIVE}, uint64_t sendCount, HcclDataType dataType, {_ON})"),
    daemon(f"HcclResult HcclReduceScatter({_SEND}, {_RECEIVE}, uint64_t recvCount, HcclDataType dataType, HcclReduceOp op, {_ON})"),
    daemon(f"HcclResult HcclAlltoAll({_FROM}, uint64_t sendCount, HcclDataType sendType, {_TO}, uint64_t recvCount, HcclDataType recvType, {_ON})"),
    both(f"HcclResult HcclAllGatherV({_SEND}, uint64_t sendCount, {_RECEIVE}, const void* recvCounts, const void* recvDispls, HcclDataType dataType, {_ON})", body="tenant()->call(Function::HcclAllGatherV, sendBuf, sendCount, recvBuf, per_rank(comm, {recvCounts, recvDispls}), dataType, comm, stream)"),
    both(f"HcclResult HcclReduceScatterV({_SEND}, const void* sendCounts, const void* sendDispls, {_RECEIVE}, uint64_t recvCount, HcclDataType dataType, HcclReduceOp op, {_ON})", body="tenant()->call(Function::HcclReduceScatterV, sendBuf, per_rank(comm, {sendCounts, sendDispls}), recvBuf, recvCount, dataType, op, comm, stream)"),
    both(f"HcclResult HcclAlltoAllV({_FROM}, const void* sendCounts, const void* sdispls, HcclDataType sendType, {_TO}, const void* recvCounts, const void* rdispls, HcclDataType recvType, {_ON})", body="tenant()->call(Function::HcclAlltoAllV, sendBuf, recvBuf, per_rank(comm, {sendCounts, sdispls, recvCounts, rdispls}), sendType, recvType, comm, stream)"),
    both(f"HcclResult HcclAlltoAllVC({_FROM}, const void* sendCountMatrix, HcclDataType sendType, {_TO}, HcclDataType recvType, {_ON})", body="tenant()->call(Function::HcclAlltoAllVC, sendBuf, recvBuf, per_pair(comm, sendCountMatrix), sendType, recvType, comm, stream)"),
    daemon(f"HcclResult HcclSend({_SEND}, uint64_t count, HcclDataType dataType, uint32_t destRank, {_ON})"),
    daemon(f"HcclResult HcclRecv({_RECEIVE}, uint64_t count, HcclDataType dataType, uint32_t srcRank, {_ON})"),
    daemon(f"HcclResult HcclBatchSendRecv(HcclSendRecvItem sendRecvInfo[], count uint32_t itemNum, {_ON})"),
)

REFUSED = refused("""
HcclResult HcclCommSuspend(HcclComm comm)
HcclResult HcclCommResume(HcclComm comm)
HcclResult HcclCommSetMemoryRange(HcclComm comm, void* baseVirPtr, size_t size, size_t alignment, uint64_t flags)
HcclResult HcclCommUnsetMemoryRange(HcclComm comm, void* baseVirPtr)
HcclResult HcclCommActivateCommMemory(HcclComm comm, void* virPtr, size_t size, size_t offset, aclrtDrvMemHandle handle, uint64_t flags)
HcclResult HcclCommDeactivateCommMemory(HcclComm comm, void* virPtr)
HcclResult HcclCommWorkingDevNicSet(HcclComm comm, uint32_t* ranks, bool* useBackup, uint32_t nRanks)
HcclResult HcclCommRegister(HcclComm comm, void* addr, uint64_t size, void** handle, uint32_t flag)
HcclResult HcclCommDeregister(HcclComm comm, void* handle)
HcclResult HcclCommExchangeMem(HcclComm comm, void* windowHandle, uint32_t* peerRanks, uint32_t peerRankNum)
""")
