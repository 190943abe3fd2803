"""Makes damaged files, also behind valid checksums, and runs commands on them within limits."""

import ctypes
import re
import resource
import struct
import zlib
from xml.etree import ElementTree

MEMORY_BYTES = 512 << 20
CPU_SECONDS = 20
EDGES = [0, 1, 2, 3, 255, 4095, 2**24, 2**31, 2**32 - 1, 2**32, 2**62, 2**63 - 1, 2**63, 2**64 - 1]
RECORD_HEADER = struct.Struct("<HHIIQI")
CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")

# Sound inputs to start from.
CONFIGURATION = b"""level: profile
tag: "a tag"
p2p_edges: [64, 4k, 1m]
collective_message_edge: 100
time_limit: 5
trace_include: &names ["MPI_*", flux]
trace_exclude: *names
trace_min_duration: 20us
trace_size: 1G
env_vars: [HOME]
exclude_commands:
  - ^/usr/s?bin/(a|b){1,3}
"""
HOST_FILE = b"# ours\nn[08-09,3]-ib slots=4\nme@gpu1:2\nbig 4 all.q@big\n"
REQUESTS = [
    b"GET /metrics?a=b HTTP/1.1\r\nHost: localhost\r\nAccept: */*\r\n\r\n",
    b"HEAD / HTTP/1.0\n\n",
    b"POST /metrics HTTP/1.1\r\nContent-Length: 2\r\n\r\nab",
]


def limit():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))


def survive(spc, *arguments, **options):
    """Runs spc-top, which may refuse its input, but not crash or pass on control characters."""
    done = spc.top(*arguments, check=False, preexec_fn=limit, **options)
    assert done.returncode >= 0 and "panicked" not in done.stderr, done
    assert done.returncode != 1 or done.stderr, done
    assert not CONTROLS.search(done.stderr), done
    assert "--format" in arguments or not CONTROLS.search(done.stdout), done
    return done


def mutate_bytes(random, data):
    data = bytearray(data)
    for _ in range(random.choice([1, 1, 2, 4])):
        at = random.randrange(len(data) + 1)
        kind = random.randrange(8)
        if kind == 0:
            del data[at : at + random.choice([1, 8, len(data)])]
        elif kind == 1:
            data[at:at] = data[random.randrange(len(data) + 1) :][:32]
        elif kind == 2:
            data[at : at + 8] = struct.pack("Q", random.choice(EDGES))
        else:
            data[at : at + 1] = [random.choice([0, 1, 0x1B, 0x7F, 0xFF, random.randrange(256)])]
    return bytes(data)


def mutate_words(random, data, start=0):
    """Changes words that are in use, or next to one, since most of a file is zeros."""
    words = memoryview(bytearray(data)).cast("Q")
    used = [index for index in range(start // 8, len(words) - 1) if words[index]]
    for index in random.sample(used, random.choice([1, 2, 4])):
        flipped = words[index] ^ 1 << random.randrange(64)
        choices = [random.choice(EDGES), flipped, words[random.choice(used)]]
        words[index + random.randrange(2)] = random.choice(choices)
    return words.tobytes()


def mutate_numbers(random, text):
    number = random.choice(list(re.finditer(rb"(?<=>)-?\d+(?=<)", text)))
    value = random.choice([-1, 1]) * random.choice(EDGES)
    return text[: number.start()] + b"%d" % value + text[number.end() :]


def data_name_in(xml):
    return ElementTree.fromstring(xml).findtext("filename").rpartition("/")[2]


class RankFiles:
    """The contents of a rank's two files."""

    def __init__(self, descriptor):
        self.xml = descriptor.read_bytes()
        root = ElementTree.fromstring(self.xml)
        self.data_name = data_name_in(self.xml)
        self.data = (descriptor.parent / self.data_name).read_bytes()
        header = root.find("header")
        start = int(header.get("offset"))
        self._offsets = {field.get("name"): start + int(field.get("offset")) for field in header}

    def offset_of(self, table):
        return int(ElementTree.fromstring(self.xml).find(f"table[@name='{table}']").get("offset"))

    def copy(self, instance, **fields):
        """The descriptor, the data file's name and the data of another process."""
        data = bytearray(self.data)
        for name, value in {"instance": instance, **fields}.items():
            struct.pack_into("Q", data, self._offsets[name], value)
        old, new = self.data_name.split(".")[1], f"{instance:016x}"
        xml = self.xml.replace(old.encode(), new.encode())
        return xml, self.data_name.replace(old, new), bytes(data)


def final_record(xml, data):
    plain = struct.pack("<I", len(xml)) + xml + data
    # An LZ4 block that is one run of literals.
    whole, rest = divmod(len(plain) - 15, 255)
    body = struct.pack("<I", len(plain)) + b"\xf0" + b"\xff" * whole + bytes([rest]) + plain
    return b"spc-rank" + struct.pack("<II", len(body), zlib.crc32(body)) + body


def unpack_final_records(results):
    """The descriptor and the data in each record of a file of final results."""
    decompress = ctypes.CDLL("liblz4.so.1").LZ4_decompress_safe
    while results:
        packed, _, length = struct.unpack_from("<III", results, 8)
        plain = ctypes.create_string_buffer(length)
        assert decompress(results[20:], plain, packed - 4, length) == length
        (xml_length,) = struct.unpack_from("<I", plain)
        yield plain.raw[4:][:xml_length], plain.raw[4 + xml_length :]
        results = results[16 + packed :]


def _zstd(function, source, capacity, *level):
    call = getattr(ctypes.CDLL("libzstd.so.1"), function)
    call.restype = size = ctypes.c_size_t
    out = ctypes.create_string_buffer(capacity)
    length = call(out, size(capacity), source, size(len(source)), *level)
    assert length <= capacity
    return out.raw[:length]


def unpack_recording(recording):
    """The kind, the flag, the time and the unpacked body of each record."""
    records, at = [], 12
    while at < len(recording):
        kind, parting, packed, plain, time, _ = RECORD_HEADER.unpack_from(recording, at)
        body = recording[at + 28 :][:packed]
        records.append([kind, parting, time, _zstd("ZSTD_decompress", body, plain)])
        at += 28 + max(packed, plain // 64)
    return records


def mutate_recording(random, recording):
    """Changes what one record unpacks to, or its time, and mends the checksums."""
    records = unpack_recording(recording)
    record = random.choice(records)
    if random.randrange(8):
        record[3] = mutate_bytes(random, record[3])
    else:
        record[2] = random.choice(EDGES)
    out = recording[:12]
    for kind, parting, time, plain in records:
        packed = _zstd("ZSTD_compress", plain, len(plain) + 1024, 1)
        body = packed.ljust(len(plain) // 64, b"\0")
        front = RECORD_HEADER.pack(kind, parting, len(packed), len(plain), time, zlib.crc32(body))
        out += front + struct.pack("<I", zlib.crc32(front)) + body
    return out
