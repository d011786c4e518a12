"""What one input gave, and the record in which converted folders and the cache keep it.

A record is a line with its format and a checksum, a line of JSON on where it is from, a line of JSON on the outcome,
and the packed walks. What is stored this way must stay readable.
"""

import json
import os
import zlib
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, BinaryIO

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from gaitpipe.config import Kind, SegmentationSettings, Settings
from gaitpipe.errors import InputError
from gaitpipe.packing import DAMAGE, pack_walk, unpack_walk
from gaitpipe.progress import Notice
from gaitpipe.records import NoWalk, Walk

WALKS_VERSION = 2  # raised by a release in which the same input and settings give other walks
FORMAT = 2
RECORD_SUFFIX = ".walks"
_MAGIC = b"gaitpipe-walks"
_UNRELATED_SECTIONS = ("matching", "batch", "live", "evaluation")


class Reading(Struct, frozen=True, eq=False):
    """What one input gave, or a part of that. `reason` says why it had no walk, or why it `failed`, perhaps after some.

    `missed` are the people who were seen and gave no walk, and `blank_frames` counts silhouette images that show
    nobody. With `needs_network`, the person network was wanted and was not there.
    """

    source: str
    walks: tuple[Walk, ...] = ()
    missed: tuple[NoWalk, ...] = ()
    reason: str | None = None
    failed: bool = False
    warnings: tuple[str, ...] = ()
    blank_frames: int = 0
    needs_network: bool = False
    cached: bool = False
    observed: Any = None

    def notices(self) -> Iterator[Notice]:
        """What there is to say beside the walks. Where nobody gave one, each person's line stands for the input's."""
        yield from (Notice(self.source, "warning", warning) for warning in self.warnings)
        nobody = bool(self.reason) and not self.failed
        for one in self.missed:
            yield Notice(self.source, "no_walk" if nobody else "missed", one.reason, one.track, one.start, one.end)
        if self.reason and not (nobody and self.missed):
            yield Notice(self.source, "error" if self.failed else "no_walk", self.reason)


def joined(parts: Sequence[Reading]) -> Reading:
    """One input's parts as a whole. The last one says how the reading ended."""
    if len(parts) == 1:
        return parts[0]
    return replace(
        parts[-1],
        walks=tuple(walk for part in parts for walk in part.walks),
        missed=tuple(one for part in parts for one in part.missed),
        warnings=tuple(dict.fromkeys(warning for part in parts for warning in part.warnings)),
        needs_network=any(part.needs_network for part in parts),
    )


class Origin(Struct, frozen=True):
    """The recording that walks were read from: its path as given, its absolute `path`, and a digest of its content.

    `fps` is the rate at which a folder of images was read. `sequence` and `view` are set where a layout was given.
    """

    source: str
    path: str
    kind: Kind
    identity: str
    fps: float = 25.0
    sequence: str = ""
    view: str = ""


class Record(Struct, frozen=True):
    """A record's heading. `images` has the names of each walk's GEI files, which lie beside it.

    `names` gives the person for a folder whose name could not be theirs exactly.
    """

    origin: Origin
    images: Sequence[Sequence[str]] = ()
    names: dict[str, str] = {}


def pack_record(record: Record, reading: Reading) -> bytes:
    # Paths need not be valid Unicode, which only the standard library's JSON can bear.
    outcome = replace(reading, source="", walks=(), cached=False, observed=None)
    lines = (json.dumps(msgspec.to_builtins(part)).encode() for part in (record, outcome))
    body = b"\n".join((*lines, msgspec.msgpack.encode([pack_walk(walk) for walk in reading.walks])))
    return b"%s %d %d\n%s" % (_MAGIC, FORMAT, zlib.crc32(body), body)


def read_heading(file: BinaryIO) -> Record:
    """The start of a record, without its walks. Raises InputError."""
    try:
        _checksum(file.readline(100))
        return msgspec.convert(json.loads(file.readline()), Record)
    except (*DAMAGE, RecursionError) as error:
        raise _damaged() from error


def unpack_record(data: bytes) -> tuple[Record, Reading]:
    """Raises InputError."""
    try:
        first, body = data.split(b"\n", 1)
        if _checksum(first) != zlib.crc32(body):
            raise _damaged()
        heading, outcome, packed = body.split(b"\n", 2)
        record = msgspec.convert(json.loads(heading), Record)
        walks = tuple(map(unpack_walk, msgspec.msgpack.decode(packed, type=list[bytes])))
        return record, replace(msgspec.convert(json.loads(outcome), Reading), source=record.origin.source, walks=walks)
    except (*DAMAGE, RecursionError) as error:
        raise _damaged() from error


def _checksum(first_line: bytes) -> int:
    magic, version, checksum = first_line.split()
    if magic != _MAGIC:
        raise _damaged()
    if int(version) > FORMAT:
        raise InputError("it was written by a newer gaitpipe; upgrade to read it")
    return int(checksum)


def _damaged() -> InputError:
    return InputError("this record of walks is damaged; convert its video again, or delete it to use the GEI images")


class Recipe:
    """All that decides an input's walks beside its content. Stored walks serve for as long as it is the same."""

    def __init__(self, settings: Settings, options: object = None) -> None:
        method = replace(
            settings,
            input=replace(settings.input, kind=None),  # each input's own kind stands for it
            segmentation=SegmentationSettings(settings.segmentation.segmenter),
        )
        sections = [section for name, section in asdict(method).items() if name not in _UNRELATED_SECTIONS]
        self._digest = f"{zlib.crc32(os.fsencode(repr((WALKS_VERSION, sections, options)))):x}"
        self._has_network = cache(lambda: _has_network(settings))

    def of(self, kind: Kind, reading: Reading) -> str:
        """The text to store with a reading."""
        return "" if reading.failed else f"{self._digest} {kind}{' without network' * reading.needs_network}"

    def accepts(self, kind: Kind, stored: str) -> bool:
        whole = f"{self._digest} {kind}"
        return stored == whole or (stored == f"{whole} without network" and not self._has_network())


def _has_network(settings: Settings) -> bool:
    from gaitpipe.stages.segmentation.person.weights import network_problem

    return network_problem(settings) is None
