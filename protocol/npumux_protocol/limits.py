"""Every limit and fixed value that shim and daemon share. The build copies them into C++."""

MESSAGE_BYTES = 128 * 1024
"""The largest message from a tenant, on either socket."""

SETTING_BYTES = 4096
"""The longest value of an `NPUMUX_*` variable."""

STREAM_CREDITS = 4096
"""Commands that a stream may have queued. The next launch waits for room."""

CREDIT_BATCH = 1024
"""Credits go back this many at a time, so a launch costs no message in return."""

LAUNCHES_A_MESSAGE = 256

LANE_AFTER = 32
"""A tenant asks for a lane once it has waited for each of this many launches in a row."""

LAUNCHES_A_LANE = 2048
"""The launches after which a lane is used up. A stream has credits for them all."""

KERNELS_A_LANE = 256
"""A lane runs only the kernels that its tenant has compiled last, and at most this many."""

QUEUED_PER_TENANT = 1 << 20
"""Commands over all of a tenant's streams: as many as 256 full ones hold."""
BYTES_A_COMMAND = 256
"""A command with more addresses and scalars counts as several, queued or captured."""

BLOCKS_PER_TENANT = 1 << 19
"""Live allocations, on all devices and pinned."""

RESERVATIONS_PER_TENANT = 16384
RESERVED_BYTES_PER_TENANT = 32 << 40
PHYSICAL_HANDLES_PER_TENANT = 16384
MAPPINGS_PER_TENANT = 16384
"""The process and its engines map all of these, and Linux gives each 128 TiB in 65,530 pieces."""

DISCARDS_PER_TENANT = 1 << 18
"""Blocks that wait for a stream before they are freed, counted once for each such stream."""

DEVICES_PER_DAEMON = 64

STREAMS_PER_DEVICE = 1984
EVENTS_PER_DEVICE = 65536
NOTIFIES_PER_DEVICE = 8192
"""These three count for each tenant, so that none can use up another's."""

REPORT_THREADS = 1024
CALLBACK_BACKLOG = 4096
"""Callbacks that wait for one thread. Past this even a non-blocking one holds its stream."""
CALLBACKS_PER_TENANT = 65536
"""The same, over all threads."""

REPLAYS_PER_TENANT = 2048
CAPTURED_COMMANDS = 1 << 20
"""Over all of a tenant's captures."""
EXTERNAL_DEPENDENCIES = 4096
"""A capture's records and waits that involve outside work. Each run queues all of them."""

EXPORTS_PER_TENANT = 65536
IMPORTERS_PER_EXPORT = 1024

RANKS_PER_TENANT = 4096
"""The communicators that it holds, counted once for each of its ranks in them."""
STAGING_AREA_BYTES = 8 << 20
"""The device memory that each of those takes, whatever the size of the tensors."""
GROUPED_CALLS = 1024
"""The calls in a group, or the items in a batch."""
OPEN_GROUPS = 256

WAITS_PER_TENANT = 4096
"""Synchronisations in progress at once: one for each blocked thread."""

KERNELS_PER_TENANT = 65536
KERNEL_BYTES_PER_TENANT = 256 << 20
"""Of those that it holds or waits for, or that its commands still name."""
COMPILES_PER_TENANT = 256
"""Those that it waits for at once."""
CACHED_KERNELS = 4096
"""What the shim, the daemon and each engine remember before they forget the least used."""
BYTES_A_CACHE_SLOT = 8192
"""A large kernel takes several of those slots."""

TENSOR_RANK = 8
TENSOR_BYTES = 1 << 48
OPERANDS = 512
"""Inputs, and again outputs."""

ATTRIBUTE_DEPTH = 8
"""Lists and maps, one within another."""

CONSTANT_BYTES = 16 * 1024
"""An operator's input that is in host memory."""

SCALAR_BYTES = 2048
"""A launch's scalars, or the handles of its events."""

GRAPH_TENSORS = 256
"""A graph's inputs, and again its outputs, and again its internal tensors."""
GRAPH_NODES = 1024
GRAPH_DEPTH = 64

FUSED_STEPS = 4096
"""The operators of a super kernel, or of a graph with all that nest in it."""
FUSED_EVENTS = SCALAR_BYTES // 8
FUSED_BYTES = 4 << 20
"""Its normal form, with the constants of its operators."""
COMPILE_SECONDS = 30

MODEL_BYTES = 2 << 30
"""Protocol buffers can hold no more."""
MODEL_DESCRIPTION_BYTES = 64 * 1024
MODEL_GEARS = 100

IMAGES_A_BATCH = 1024

SCOPE_NAMES = 256
SCOPE_NAME_BYTES = 255
SCOPE_DEPTH = 256

TRACE_SPANS = 250_000
"""Those that wait in the daemon to be read. More are dropped, and counted."""

SITE_FRAMES = 16
"""The frames that say where a checked program made a call."""
FINDINGS_PER_USER = 1000
"""The distinct findings that are kept. More are dropped, and counted."""

HANDSHAKE_SECONDS = 5

DEVICE_ADDRESS_BASE = 1 << 52
"""Above anything that Linux maps unasked, so a host dereference faults, as on hardware."""

LEAST_TENANT_PRIORITY = -255
GREATEST_TENANT_PRIORITY = 255
LEAST_STREAM_PRIORITY = 7
GREATEST_STREAM_PRIORITY = 0
