"""The three forms in which records and features are stored: file, pipe and directory."""
import enum
import itertools

import zstandard

from .encoding import padded

MAGIC = 0x32454C4946524550
HEADER_SIZE = 104


class Type(enum.IntEnum):
    MMAP = 1
    LOST = 2
    COMM = 3
    EXIT = 4
    THROTTLE = 5
    UNTHROTTLE = 6
    FORK = 7
    SAMPLE = 9
    MMAP2 = 10
    LOST_SAMPLES = 13
    SWITCH = 14
    KSYMBOL = 17
    BPF_EVENT = 18
    CGROUP = 19
    TEXT_POKE = 20
    CALLCHAIN_DEFERRED = 22
    ATTR = 64
    TRACING_DATA = 66
    BUILD_ID = 67
    FINISHED_ROUND = 68
    ID_INDEX = 69
    AUXTRACE = 71
    EVENT_UPDATE = 78
    FEATURE = 80
    COMPRESSED = 81
    COMPRESSED2 = 83


class Feature(enum.IntEnum):
    TRACING_DATA = 1
    BUILD_ID = 2
    HOSTNAME = 3
    OSRELEASE = 4
    VERSION = 5
    ARCH = 6
    NRCPUS = 7
    CMDLINE = 11
    EVENT_DESC = 12
    GROUP_DESC = 17
    STAT = 19
    SAMPLE_TIME = 21
    DIR_FORMAT = 24
    COMPRESSED = 27
    CLOCK_DATA = 29
    END_MARKER = 32
    SIMPLEPERF_META_INFO = 129


def from_kernel(record):
    return record[0] < Type.ATTR


def join(encoder, records, compress=None, chunk=4096):
    """As in perf, the kernel's records form one zstd stream that never ends, around the others."""
    stream = zstandard.ZstdCompressor(level=1).compressobj()
    parts = []
    for compressible, run in itertools.groupby(records, from_kernel):
        data = b"".join(record for _, record in run)
        if not compress or not compressible:
            parts.append(data)
            continue
        for start in range(0, len(data), chunk):
            piece = (stream.compress(data[start:start + chunk])
                     + stream.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK))
            if compress == Type.COMPRESSED2:
                piece = encoder.u64(len(piece)) + padded(piece)
            parts.append(encoder.record(compress, piece))
    return b"".join(parts)


def bitmap(encoder, bits, long_size):
    number = sum(1 << bit for bit in bits)
    word = encoder.u64 if long_size == 8 else encoder.u32
    return word(*(number >> shift for shift in range(0, 256, 8 * long_size)))


def file(source, features, data, killed=False, magic=None, header_size=HEADER_SIZE):
    encoder = source.encoder
    ids, attrs = bytearray(), bytearray()
    for event in source.events:
        attrs += event.attr(encoder, source.attr_size)
        attrs += encoder.u64(header_size + len(ids), 8 * len(event.ids))
        ids += encoder.u64(*event.ids)
    attrs_offset = header_size + len(ids)
    data_offset = attrs_offset + len(attrs)
    header = ((magic or encoder.u64(MAGIC))
              + encoder.u64(header_size, source.attr_size + 16, attrs_offset, len(attrs),
                            data_offset, 0 if killed else len(data), 0, 0)
              + bitmap(encoder, features, source.long_size))[:header_size]
    table, bodies = b"", b""
    if not killed and header_size == HEADER_SIZE:
        for _, body in sorted(features.items()):
            table += encoder.u64(data_offset + len(data) + 16 * len(features) + len(bodies),
                                 len(body))
            bodies += body
    return header + ids + attrs + data + table + bodies


def pipe(source, features, data):
    encoder = source.encoder
    features = dict(features)
    tracing = padded(features.pop(Feature.TRACING_DATA, b""))
    build_ids = features.pop(Feature.BUILD_ID, b"")
    parts = [encoder.u64(MAGIC, 16)]
    parts += [encoder.record(Type.ATTR, event.attr(encoder, source.attr_size)
                             + encoder.u64(*event.ids)) for event in source.events]
    parts += [encoder.record(Type.FEATURE, encoder.u64(bit) + body)
              for bit, body in [*sorted(features.items()), (Feature.END_MARKER, b"")]]
    if tracing:
        parts += [encoder.record(Type.TRACING_DATA, encoder.u32(len(tracing), 0)), tracing]
    while build_ids:
        size = int.from_bytes(build_ids[6:8], encoder.order)
        parts.append(encoder.u32(Type.BUILD_ID) + build_ids[4:size])
        build_ids = build_ids[size:]
    return b"".join(parts) + data


def directory(source, features, records, compress=None, chunk=4096, **header):
    """Two threads get the kernel's records in turn."""
    encoder = source.encoder
    features = {**features, Feature.DIR_FORMAT: encoder.u64(1)}
    own = [r for r in records if not from_kernel(r) and r[0] != Type.FINISHED_ROUND]
    rest = list(filter(from_kernel, records))
    return {"data": file(source, features, join(encoder, own), **header),
            **{f"data.{n}": join(encoder, rest[n::2], compress, chunk) for n in range(2)}}
