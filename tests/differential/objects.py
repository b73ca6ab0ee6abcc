"""Describes an object so that two descriptions differ only if the objects really do.

This shares no code with `cubake --verify`, which it also checks.
"""

import re
import struct
from typing import NamedTuple

SYMBOLS, STRINGS, RELOCATIONS, NO_BYTES, GROUP, ADDRESS_TABLE = 2, 3, 4, 8, 17, 0x6FFF4C03
EXECUTABLE, MERGED, OF_STRINGS = 4, 16, 32
FATBINS = (b".nv_fatbin", b"__nv_relfatbin")

TEMPORARY_NAME = re.compile(rb"tmpxft_[0-9a-f]{8}_[0-9a-f]{8}[-_]\d+_|\.compute_\d+")
# What nvcc calls a file's private things: a hash of its path, its name, and then its first
# external symbol or else a random number.
RANDOM_NAME = re.compile(rb"_cu_[0-9a-f]{8}")
PRIVATE_NAME = re.compile(rb"[0-9a-f]{8}(_\d+_\w+?_cu_)(?:[0-9a-f]{8}[0-9_]*)?")


class Section(NamedTuple):
    name: bytes
    kind: int
    flags: int
    data: bytes
    size: int
    link: int
    info: int
    alignment: int
    unit: int


def without_private_names(text):
    """Mangled names hold the lengths of their parts, so the digits near such a name go too."""

    def scrub(word):
        scrubbed, count = PRIVATE_NAME.subn(rb"\1", word[0])
        return re.sub(rb"\d", b"", scrubbed) if count else scrubbed

    return re.sub(rb"\w{16,}", scrub, text) if b"_cu_" in text else text


def string_at(data, offset):
    return data[offset : data.index(b"\0", offset)]


def sections_of(elf):
    (start,) = struct.unpack_from("<Q", elf, 40)
    count, names = struct.unpack_from("<HH", elf, 60)
    headers = [struct.unpack_from("<IIQQQQIIQQ", elf, start + 64 * i) for i in range(count)]
    return [
        Section(
            TEMPORARY_NAME.sub(b"", string_at(elf, headers[names][4] + name)),
            kind,
            flags,
            b"" if kind == NO_BYTES else elf[at : at + size],
            size,
            *rest,
        )
        for name, kind, flags, _, at, size, *rest in headers
    ]


def symbols_of(sections):
    table = next(section for section in sections if section.kind == SYMBOLS)
    for name, *rest in struct.iter_unpack("<IBBHQQ", table.data):
        name = TEMPORARY_NAME.sub(b"", string_at(sections[table.link].data, name))
        # Compilers number local names in the order in which they meet them.
        yield re.sub(rb"\.\d+", b".", name) if rest[0] >> 4 == 0 else name, *rest


def is_debugging(section):
    return b"debug" in section.name


def is_named(symbol):
    """The others are labels, or name the groups of debug information on macros."""
    return symbol and not symbol.startswith((b".L", b"wm4.")) and b"debug" not in symbol


def constant_at(section, offset):
    if section.flags & OF_STRINGS and section.unit == 1:
        return string_at(section.data, offset)
    return section.data[offset : offset + section.unit]


def frames_of(section, relocations):
    """Unwind records, whose order means nothing."""
    frames, at = [], 0
    while at < len(section.data):
        end = at + 4 + int.from_bytes(section.data[at : at + 4], "little")
        own = [(where - at, *rest) for where, *rest in relocations if at <= where < end]
        frames.append(repr((section.data[at + 8 : end].rstrip(b"\0"), own)))
        at = end
    return sorted(frames)


def device_images(fatbin):
    """Each with its header. A hit for a reordered `-gencode` list has them in another order."""
    at = 16
    while at + 48 <= len(fatbin):
        header_size, size = struct.unpack_from("<IQ", fatbin, at + 4)
        yield fatbin[at : at + header_size], fatbin[at + header_size : at + header_size + size]
        at += header_size + size


def describe(elf):
    """All but debug information, temporary names and the order of what a linker may reorder."""
    sections = sections_of(elf)
    symbols = list(symbols_of(sections))

    def place(index, offset):
        if not 0 < index < len(sections):
            return index, offset
        section = sections[index]
        is_constant = section.flags & MERGED and 0 <= offset < section.size
        return section.name, constant_at(section, offset) if is_constant else offset

    def target(symbol, addend):
        name, info, _, index, value, _ = symbols[symbol]
        if info >> 4:
            return name, addend
        return (place(index, value), addend) if name else place(index, value + addend)

    relocations = {
        section.info: [
            (where, kind, target(symbol, addend))
            for where, kind, symbol, addend in struct.iter_unpack("<QIIq", section.data)
        ]
        for section in sections
        if section.kind == RELOCATIONS and not is_debugging(section)
    }
    parts = {}
    for index, section in enumerate(sections):
        if section.kind in (SYMBOLS, STRINGS, RELOCATIONS, ADDRESS_TABLE) or is_debugging(section):
            continue
        own = relocations.get(index, [])
        if section.kind == GROUP:
            if not is_named(symbols[section.info][0]):
                continue
            members = [sections[i].name for (i,) in struct.iter_unpack("<I", section.data[4:])]
            content = symbols[section.info][0], sorted(members)
        elif section.name in FATBINS:
            content = section.size, sorted(device_images(section.data))
        elif section.name == b".eh_frame":
            content = frames_of(section, own)
        elif section.flags & MERGED and section.flags & OF_STRINGS:
            content = sorted(set(section.data.split(b"\0")))
        elif section.flags & MERGED:
            content = sorted(
                constant_at(section, at) for at in range(0, section.size, section.unit)
            )
        else:
            content = section.size, section.data, own
        entry = repr((section.kind, section.flags, section.alignment, content))
        parts.setdefault(section.name, []).append(entry)
    parts[b"symbols"] = [
        repr((name, info, other, size, place(index, value)))
        for name, info, other, index, value, size in symbols
        if is_named(name)
    ]
    return {name: sorted(entries) for name, entries in parts.items()}


def describe_code(elf):
    """Instructions, initial values and symbols: what stays when names change their lengths."""
    sections = sections_of(elf)
    parts = {}
    for section in sections:
        content = None
        if section.name in FATBINS:
            content = sorted(repr(describe_image(*image)) for image in device_images(section.data))
        elif section.flags & EXECUTABLE or section.name.startswith((b".data", b".nv.constant")):
            content = section.data
            # ASan orders its table by a hash of nvcc's temporary name, so two plain runs differ.
            if section.name == b".data.rel.local" and b"__asan_register_globals" in elf:
                content = sorted(content[at : at + 8] for at in range(0, len(content), 8))
        elif section.name.startswith((b".init_array", b".fini_array")):
            content = section.size
        if content:
            parts.setdefault(without_private_names(section.name), []).append(repr(content))
    parts[b"symbols"] = [
        repr((without_private_names(name), info, other))
        for name, info, other, *_ in symbols_of(sections)
        if is_named(name) and not name.startswith(b".")
    ]
    return {name: sorted(entries) for name, entries in parts.items()}


def describe_image(header, image):
    if any(header[16:20]):  # It is compressed to this size.
        return None
    if image.startswith(b"\x7fELF"):
        return sorted(describe_code(image).items())
    ptx = re.split(rb"\.section\s+\.debug|\.file\s", image.rstrip(b"\0"))[0]
    return without_private_names(ptx).split()


def difference(plain, other, only_code):
    """Names the parts in which two objects differ, if any."""
    how = describe_code if only_code else describe
    ours, theirs = how(plain), how(other)
    names = sorted(name for name in {*ours, *theirs} if ours.get(name) != theirs.get(name))
    return b", ".join(names[:4]).decode(errors="replace")
