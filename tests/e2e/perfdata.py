"""Writes perf.data files in either byte order. It shares no code with the reader."""

import dataclasses
import struct

from harness import SOURCE

RECORDINGS = SOURCE / "tests" / "data" / "recordings"
ANY = 0xFFFFFFFF
HARDWARE, SOFTWARE, RAW = 0, 1, 4
# Bits of sample_type, in the order of their fields.
IDENTIFIER, IP, TID, TIME, ID, CPU, PERIOD = (1 << n for n in (16, 0, 1, 2, 6, 7, 8))
READ, CALLCHAIN, RAW_DATA, BRANCHES, REGISTERS, STACK, WEIGHT_STRUCT = (
    1 << n for n in (4, 5, 10, 11, 12, 13, 24))


@dataclasses.dataclass
class Event:
    name: str
    ids: tuple
    type: int = SOFTWARE
    config: int = 2
    config1: int = 0
    sample_type: int = 0
    read_format: int = 3
    registers: int = 0
    user_only: bool = False


class Recording:
    """Add records, then take the bytes of a file or of a pipe."""

    def __init__(self, events, order="<", cpuid="GenuineIntel-6-8F-8"):
        self.events, self.order, self.cpuid = events, order, cpuid
        self.data = b""

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def words(self, *values):
        return self.pack(f"{len(values)}Q", *values)

    def framed(self, kind, body):
        return self.pack("IHH", kind, 0, 8 + len(body)) + body

    def add(self, kind, body):
        self.data += self.framed(kind, body)
        return self

    def threads(self, *threads):
        return self.add(73, self.words(len(threads)) + b"".join(
            self.pack("q16s", tid, name.encode()) for tid, name in threads))

    def count(self, counter, value, enabled, running, cpu=ANY, thread=0):
        return self.add(76, self.pack("QIIQQQ", counter, cpu, thread, value, enabled, running))

    def round(self, time_ns, final=False):
        return self.add(77, self.words(final, time_ns))

    def attr(self, event):
        exclude_kernel = 1 << 5 if self.order == "<" else 0x80 >> 5
        flags = bytes([exclude_kernel * event.user_only]).ljust(8, b"\0")
        head = self.pack("IIQQQQ", event.type, 128, event.config, 1003, event.sample_type,
                         event.read_format)
        rest = self.words(0, event.config1, 0, 0, event.registers)
        return (head + flags + rest).ljust(128, b"\0")

    def string(self, text):
        return self.pack("I128s", 128, text.encode())

    def features(self):
        names = self.pack("II", len(self.events), 128) + b"".join(
            self.attr(e) + self.pack("I", len(e.ids)) + self.string(e.name) + self.words(*e.ids)
            for e in self.events)
        return {3: self.string("lab"), 9: self.string(self.cpuid), 12: names}

    def magic(self):
        return self.words(int.from_bytes(b"PERFILE2", "little"))

    def pipe(self):
        attrs = [self.framed(64, self.attr(e) + self.words(*e.ids)) for e in self.events]
        features = [self.framed(80, self.words(n) + body) for n, body in self.features().items()]
        return self.magic() + self.words(16) + b"".join(attrs + features) + self.data

    def file(self):
        ids = attrs = table = bodies = b""
        for event in self.events:
            attrs += self.attr(event) + self.words(104 + len(ids), 8 * len(event.ids))
            ids += self.words(*event.ids)
        start = 104 + len(ids) + len(attrs)
        features = self.features()
        after_table = start + len(self.data) + 16 * len(features)
        for body in features.values():
            table += self.words(after_table + len(bodies), len(body))
            bodies += body
        header = self.magic() + self.words(104, 144, 104 + len(ids), len(attrs), start,
                                           len(self.data), 0, 0, sum(1 << n for n in features),
                                           0, 0, 0)
        return header + ids + attrs + self.data + table + bodies


def saved(client, content, name="input"):
    """Write a file into the client's folder, and give its path."""
    path = client.folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def numbers(holder):
    return {name: value["value"] for name, value in holder["metrics"].items()}
