"""Rows that stay on disk, and are read a part at a time."""

from aezoo.fitting.disk.array import Array, DiskArray, chunks, concatenated
from aezoo.fitting.disk.building import Tiles, collected, from_bytes, unless_small
from aezoo.fitting.disk.limits import check_room, check_rows, is_large, size_of
from aezoo.fitting.disk.scratch import Scratch
from aezoo.fitting.disk.stores import FileStore, MappedStore, OpenFile, mapping_of
from aezoo.fitting.disk.threads import ahead

__all__ = [
    "Array",
    "DiskArray",
    "FileStore",
    "MappedStore",
    "OpenFile",
    "Scratch",
    "Tiles",
    "ahead",
    "check_room",
    "check_rows",
    "chunks",
    "collected",
    "concatenated",
    "from_bytes",
    "is_large",
    "mapping_of",
    "size_of",
    "unless_small",
]
