"""A walk as bytes, for galleries, converted folders and caches. What is stored this way must stay readable."""

import zlib

import msgspec
import numpy as np
from msgspec.structs import asdict

from gaitpipe.records import GEI_HEIGHT, GEI_WIDTH, KEYFRAME_HEIGHT, KEYFRAME_WIDTH, Keyframes, Walk

DAMAGE = (ValueError, TypeError, KeyError, zlib.error, msgspec.DecodeError)
"""What unpacking raises for bytes that were not packed here."""


def pack_keyframes(keyframes: Keyframes) -> bytes:
    """Landmarks are kept as float16, so only those that are rounded to it already come back exactly."""
    landmarks = None if keyframes.landmarks is None else keyframes.landmarks.astype("<f2").tobytes()
    parts = keyframes.silhouettes.tobytes(), keyframes.phases.astype("<f4").tobytes(), landmarks
    return zlib.compress(msgspec.msgpack.encode(parts), 3)


def unpack_keyframes(data: bytes) -> Keyframes:
    pixels, phases, points = msgspec.msgpack.decode(zlib.decompress(data), type=tuple[bytes, bytes, bytes | None])
    count = len(phases) // 4
    return Keyframes(
        np.frombuffer(pixels, np.uint8).reshape(count, KEYFRAME_HEIGHT, KEYFRAME_WIDTH),
        np.frombuffer(phases, "<f4"),
        None if points is None else np.frombuffer(points, "<f2").reshape(count, -1, 3).astype(np.float32),
    )


def pack_walk(walk: Walk) -> bytes:
    """The walk's fields by name, so that one which a later release adds takes its default."""
    keyframes = walk.keyframes and pack_keyframes(walk.keyframes)
    fields = asdict(walk) | {"gei": zlib.compress(walk.gei.tobytes(), 3), "keyframes": keyframes}
    return msgspec.msgpack.encode(fields, enc_hook=np.generic.item)


def unpack_walk(data: bytes) -> Walk:
    fields = msgspec.msgpack.decode(data, type=dict)
    gei = np.frombuffer(zlib.decompress(fields["gei"]), np.uint8).reshape(GEI_HEIGHT, GEI_WIDTH)
    keyframes = fields["keyframes"] and unpack_keyframes(fields["keyframes"])
    fields.update(gei=gei, keyframes=keyframes, seen=fields["seen"] and tuple(fields["seen"]))
    fields["boxes"] = fields.get("boxes") and tuple(map(tuple, fields["boxes"]))
    return Walk(**fields)
