"""Numbers and texts as a machine of either byte order writes them."""
import struct


def as_bytes(text):
    return text if isinstance(text, bytes) else str(text).encode(errors="surrogateescape")


def padded(data, unit=8):
    return data + bytes(-len(data) % unit)


def c_string(text):
    return padded(as_bytes(text) + b"\0")


class Encoder:
    def __init__(self, big_endian):
        self.big_endian = big_endian
        self.order = "big" if big_endian else "little"

    def pack(self, layout, *values):
        return struct.pack((">" if self.big_endian else "<") + layout, *values)

    def u32(self, *values):
        return b"".join([(value % 2**32).to_bytes(4, self.order) for value in values])

    def u64(self, *values):
        return b"".join([(value % 2**64).to_bytes(8, self.order) for value in values])

    def counted(self, words):
        return self.u64(len(words), *words)

    def string(self, text):
        """As in feature sections."""
        data = padded(as_bytes(text) + b"\0", 64)
        return self.u32(len(data)) + data

    def bit_fields(self, bits):
        """A word of C bit-fields, which a big-endian compiler fills from the other end."""
        return self.u64(sum(1 << (63 - bit if self.big_endian else bit) for bit in set(bits)))

    def record(self, kind, body=b"", misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body
