"""What a segmenter hands on for one stride, and what the judge should find in it: the judge's training set.

Masks are uint8 of (frames, HEIGHT, WIDTH) and hold 0 or 255. A person in them is about BODY pixels high.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from msgspec.structs import replace
from numpy.random import Generator

from gaitpipe.records import GEI_HEIGHT, GEI_WIDTH, Image
from gaitpipe.simulation.body import Body, Part, body
from gaitpipe.simulation.camera import Camera, fill, heading_xy, placed
from gaitpipe.simulation.motion import Floats
from gaitpipe.simulation.people import Condition, Person
from gaitpipe.stages.alignment import aligned
from gaitpipe.stages.cycles.quality import Finding

FIRST_SEED = 2_000_000
HEIGHT, WIDTH, BODY, CROWN = 124, 112, 80, 20  # pixels; CROWN is the row of the top of the head
MIN_OVERLAPS = {Finding.CLEAN: 0.88, Finding.FAIR: 0.76, Finding.RAGGED: 0.54, Finding.BROKEN: 0}
"""The intersection over union of a GEI with the flawless one, from which it has each finding."""

_CONDITIONS: tuple[Condition, ...] = ("normal", "normal", "normal", "bag", "coat")
_SWINGS = ("hip_swing", "knee_swing", "knee_loading", "toe_lift", "heel_lift", "arm_swing", "sway", "pelvis_turn")
_ROWS = ((np.arange(HEIGHT, dtype=np.float32) - CROWN) / BODY)[:, None]  # in body heights below the crown
_COLUMNS = (np.arange(WIDTH, dtype=np.float32) - WIDTH / 2) / BODY


class Example(NamedTuple):
    """The arguments of `judge_stride`, and the right answer."""

    silhouettes: Image
    phases: Floats
    travel: complex
    finding: Finding


def examples(number: int) -> Iterator[Example]:
    """About sixteen, of every finding, made from the training set's person `number`."""
    rng = np.random.default_rng([2, number])
    count = int(rng.integers(9, 17))
    phases = (np.arange(count) + rng.normal(0, 0.15, count)) / count * (rng.uniform(0.7, 1.1) if number % 4 else 1)
    person, view = _someone(number, rng), _any_view(rng)
    stride_length = person.metres_per_second * person.stride_seconds / person.metres
    across, away = heading_xy(view) * stride_length
    travel = complex(across * rng.uniform(0.75, 1.25), away * rng.lognormal(0, 0.4) * (rng.random() < 0.7))

    def example(masks: Image, finding: Finding | None, travel: complex, scale: float = 1) -> Iterator[Example]:
        pixels = BODY if rng.random() < 0.75 else rng.uniform(12 if finding is Finding.NOT_A_PERSON else 32, 64)
        silhouettes, seen = _aligned(masks, pixels / BODY)
        if len(silhouettes) >= 6:
            if finding is None:
                overlap = _overlap(silhouettes.mean(axis=0, dtype=np.float32), flawless)
                finding = next(grade for grade, least in MIN_OVERLAPS.items() if overlap >= least)
            followed = rng.random() < 0.25  # by the camera, or on a treadmill, or centred before it was stored
            travel = travel * (rng.random() ** 3 if followed else 1) + rng.normal(0, 0.04)
            travel += 1j * rng.normal(0, 0.5) * (rng.random() < (0.15 if finding <= Finding.FAIR else 0.35))
            mistimed = rng.choice((1, 0.5, 2), p=(0.92, 0.05, 0.03)) * rng.normal(1, 0.04)
            yield Example(silhouettes, phases[seen] * mistimed, travel * scale, finding)

    parts = _filmed(body(person, phases + rng.random()), view, 1.3, rng)
    walker = _outlined(_dressed(parts, rng), rng)
    flawless = _aligned(walker)[0].mean(axis=0, dtype=np.float32)
    for severity in (0.15, 0.5, 0.8, 1.1, 1.8):
        yield from example(_damaged(walker, parts, severity, rng), None, travel)
    for _ in range(2):
        shown = rng.uniform(0.45 if rng.random() < 0.3 else 0.7, 0.87)
        hidden = _behind_a_wall(_damaged(walker, parts, rng.random() ** 2, rng, floor=False), shown, rng)
        yield from example(hidden, Finding.LEGS_HIDDEN, travel, 1 / shown)
    yield from example(_boxed(walker, rng) if number % 2 else _piece(walker, rng), Finding.BROKEN, travel)
    if number % 2 == 0:
        yield from example(_framed(walker, rng), Finding.BROKEN, travel)

    companion = body(_someone(number + 500_000, rng), phases * rng.normal(1, 0.06) + rng.random())
    other = _outlined(_filmed(companion, view + rng.choice((0, 180), p=(0.85, 0.15)), 1.3, rng), rng)
    for apart in (rng.uniform(0.03, 0.12), rng.uniform(0.08, 0.38)):
        pair = walker | _beside(other, apart, rng)
        pair = _outlined(pair, rng) if rng.random() < 0.3 else pair  # the person network draws one smooth figure
        if np.count_nonzero(pair) > 1.25 * np.count_nonzero(walker):
            yield from example(_damaged(pair, parts, 0.7 * rng.random(), rng), Finding.TWO_PEOPLE, travel)

    if number % 2:  # a part of one step, which slow motion can pass off as a stride
        share = rng.uniform(0.1, 0.28)
        moment = _outlined(_filmed(body(person, share * phases + rng.random()), view, share, rng), rng)
        yield from example(moment, Finding.NOT_WALKING, travel, share)

    parts = _filmed(_not_walking(person, phases, rng), _any_view(rng), 0, rng)
    idler = _outlined(parts, rng)
    for severity in (0.1, 1.2 * rng.random()):
        yield from example(_damaged(idler, parts, severity, rng), Finding.NOT_WALKING, rng.exponential(0.12))
    for _ in range(2):
        thing = _thing(phases, rng)
        yield from example(thing, Finding.NOT_A_PERSON, complex(*rng.exponential((0.7, 0.5))))

    # A track that passes from one thing to another seems to grow or shrink, as a walker in depth does.
    wrong = (thing, _piece(idler, rng), idler | _beside(other, 0.2, rng), idler | thing)[number % 4]
    spoilt = _spliced(_damaged(idler, parts, rng.random(), rng), wrong, rng.uniform(0.3, 0.7), rng)
    yield from example(spoilt, Finding.BROKEN, complex(*rng.exponential((0.2, 0.6))))
    wrong = (thing, _piece(walker, rng), pair, walker | thing)[number % 4]
    yield from example(_spliced(walker, wrong, rng.uniform(0.1, 0.6), rng), None, travel)


def _someone(number: int, rng: Generator) -> Person:
    """People of more kinds than the identity model is trained on: children, shufflers, joggers and the stooped."""
    person = Person.seeded(FIRST_SEED + number, 1.3).another_walk(rng, _CONDITIONS[rng.integers(len(_CONDITIONS))])
    traits, kind = dict(person.traits), rng.random()
    if kind < 0.05:
        traits |= {"head_length": rng.uniform(0.15, 0.19), "legs": rng.uniform(0.45, 0.5), "head_width": 1.2}
    elif kind < 0.17:
        vigour = rng.uniform(0.5, 0.85)
        traits |= {swing: traits[swing] * vigour for swing in _SWINGS} | {"stoop": rng.uniform(0, 25)}
    elif kind < 0.24:
        traits |= {"knee_swing": rng.uniform(1.1, 1.5), "hip_bend": rng.uniform(0, 10), "elbow_bend": 90 * rng.random()}
    elif kind < 0.34:
        traits |= {"arm_swing": 2, "elbow_bend": rng.uniform(10, 120), "forearm_in": rng.uniform(0, 60)}
    elif kind < 0.42:
        traits |= {"fat": rng.uniform(-4, 6)}
    if rng.random() < 0.25:  # shorts or leggings
        traits |= {"trouser_ease": 0, "trouser_cuff": 0.02, "sleeve_ease": 0, "top_ease": 0.003, "top_drape": 0.2}
    return replace(person, traits=traits)


def _any_view(rng: Generator) -> float:
    angle = rng.uniform(0, 360)
    return float(angle - 12 * np.sin(np.radians(4 * angle)))  # people mostly walk along a view or across it


def _not_walking(person: Person, phases: Floats, rng: Generator) -> Body:
    """Someone who goes to and fro between two poses: standing, sitting, squatting, waving or jumping."""
    first = person.traits | dict.fromkeys(_SWINGS, 0.0) | {"leg_circling": 0, "step_width": rng.uniform(0.02, 0.1)}
    if rng.random() < 0.25:
        first |= {"hip_swing": rng.uniform(0.3, 1.3)}  # one foot before the other
    if rng.random() < 0.2:
        first |= {"hip_bend": rng.uniform(25, 50), "knee_bend": rng.uniform(60, 100), "elbow_bend": 80}  # seated
    changes = (
        {"arm_out": rng.uniform(20, 170)},
        {"arm_forward": rng.uniform(20, 170), "elbow_bend": rng.uniform(0, 90)},
        {"arm_swing": rng.uniform(20, 70), "elbow_bend": rng.uniform(0, 110)},
        {"knee_bend": first["knee_bend"] + rng.uniform(20, 70), "hip_bend": 15, "lean": rng.uniform(0, 30)},
        {"step_width": rng.uniform(0.1, 0.25), "arm_out": rng.uniform(10, 150)},
        {"lean": rng.uniform(10, 50)},
        {"side_lean": rng.normal(0, 12), "head_turn": 40},
    )
    for change in changes[:2]:
        if rng.random() < 0.12:
            first |= change
    second = first | {"side_lean": first["side_lean"] + rng.normal(0, 2), "lean": first["lean"] + rng.normal(0, 2)}
    for index in rng.choice(len(changes), rng.integers(3)):
        second |= changes[index]
    between = {name: (first[name] + second[name]) / 2 for name in first}
    poses = [body(replace(person, traits=traits), np.zeros(1)) for traits in (first, between, second)]
    place = np.cos(2 * np.pi * (rng.integers(1, 3) * phases + rng.random()))[:, None, None, None]
    start, middle, end = (pose.solids for pose in poses)
    solids = middle + place * (end - start) / 2 + place**2 * ((start + end) / 2 - middle)
    solids[..., :2] += place * solids[..., 2:] * rng.normal(0, 0.03, 2) * (rng.random() < 0.5)  # rocking on their feet
    return Body(solids, poses[0].parts)


def _filmed(figure: Body, view: float, metres: float, rng: Generator) -> Image:
    """The `Part` at each pixel of someone who covers `metres`, before a random camera that keeps them in the middle."""
    count, distance = len(figure.solids), rng.uniform(2.8, 9)
    pitch = rng.normal(5, 6) if rng.random() < 0.85 else rng.uniform(10, 35)
    height = max(0.2, 0.9 + distance * np.tan(np.radians(pitch)))
    camera = Camera(height_metres=height, pitch_degrees=pitch, roll_degrees=rng.normal(0, 2.5))
    along = np.linspace(-0.5, 0.5, count)
    path = np.array([rng.normal(0, 0.15 * distance), distance]) + np.outer(along * metres, heading_xy(view))
    views = view + along * rng.normal(0, 30) * (rng.random() < 0.12)  # on a bend
    solids = [placed(*frame) for frame in zip(figure.solids.astype(np.float32), path, views, strict=True)]
    outlines = camera.project(np.array(solids))
    rows = outlines[..., 1].reshape(count, -1)
    corners = np.stack([outlines[:, 0, :, 0].mean(axis=1), rows.min(axis=1)], axis=1)
    aspect = rng.lognormal(0, 0.04 if rng.random() < 0.85 else 0.15)
    scales = np.outer(BODY / np.ptp(rows, axis=1), (aspect, 1))
    parts = np.zeros((count, HEIGHT, WIDTH), np.uint8)
    for image, outline, corner, scale in zip(parts, outlines, corners, scales, strict=True):
        fill(image, (outline - corner) * scale * (1, 0.99) + (WIDTH / 2, CROWN), [int(part) for part in figure.parts])
    return parts


def _dressed(parts: Image, rng: Generator) -> Image:
    """Now and then, a long skirt or robe: cloth that spans both legs down to the calves or the ankles."""
    if rng.random() < 0.06:
        hips, hem = CROWN + BODY * 11 // 20, CROWN + int(BODY * rng.uniform(0.75, 0.93))
        for image in parts:
            cv2.fillConvexPoly(image[hips:hem], cv2.convexHull(cv2.findNonZero(image[hips:hem])), int(Part.TROUSERS))
    return parts


def _outlined(parts: Image, rng: Generator) -> Image:
    """Masks from a segmenter of limited resolution, which thins or thickens the body and rounds it off."""
    smear = int(rng.choice((3, 5, 7), p=(0.6, 0.3, 0.1)))
    masks = cv2.blur(cv2.compare(parts.reshape(-1, WIDTH), np.zeros(1), cv2.CMP_GT), (smear, smear))
    level = np.clip(rng.normal(0.56, 0.13), 0.25, {3: 0.85, 5: 0.7, 7: 0.55}[smear])
    return cv2.threshold(masks, 255 * level, 255, cv2.THRESH_BINARY)[1].reshape(parts.shape)


@cache
def _texture(across: float, down: float) -> Image:
    """Smooth noise in which every level from 0 to 255 is as common as any other."""
    noise = cv2.GaussianBlur(
        np.random.default_rng(0).standard_normal((600, 600), np.float32), (0, 0), across, None, down
    )
    return (noise.ravel().argsort().argsort() * 256 // noise.size).astype(np.uint8).reshape(noise.shape)


def _speckle(density: Floats | float, count: int, rng: Generator) -> Image:
    """Blots that cover each place with the chance `density`. They flicker, stay, or slide past as scenery does."""
    texture = _texture(*((1, 1), (2, 2), (4, 4), (7, 7), (8, 1.5), (1.5, 8))[rng.integers(6)])
    corners = rng.integers(150, 300, (count, 2))
    if rng.random() < 0.6:
        corners = corners[0] + np.outer(np.arange(count), (0, int(rng.integers(-6, 7)))) + corners % 2
    noise = np.array([texture[top : top + HEIGHT, left : left + WIDTH] for top, left in corners.tolist()])
    return (noise < (255 * np.clip(density, 0, 1)).astype(np.uint8)) * np.uint8(255)


def _blot(row: float, column: float, tall: float, wide: float) -> Floats:
    """A flat-topped bump from 0 to 1, placed in body heights."""
    return np.exp(-(((_ROWS - row) / tall) ** 4)) * np.exp(-(((_COLUMNS - column) / wide) ** 4))


def _damaged(masks: Image, parts: Image, severity: float, rng: Generator, floor: bool = True) -> Image:
    """With what background subtraction loses and gains. `severity` runs from 0 for a studio to about 2."""
    masks, count = masks.copy(), len(masks)

    def happens(chance: float) -> bool:
        return rng.random() < chance * min(severity, 1.3)

    def strength() -> float:
        return min(1, severity * rng.uniform(0.2, 1))

    if happens(0.7):  # a garment, the skin or the hair in the wall's colour
        part = rng.choice((Part.SKIN, Part.SKIN, Part.HAIR, Part.TOP, Part.TROUSERS, Part.SHOES))
        masks &= ~(_speckle(0.9 * strength(), count, rng) * (parts == int(part)))
    if happens(0.6):  # a strip of the wall in the walker's colour
        masks &= ~_speckle(1.2 * strength() * _blot(rng.uniform(0.1, 0.9), 0, rng.uniform(0.02, 0.2), 9), count, rng)
    if happens(0.4):  # a ragged outline
        rim = masks ^ cv2.erode(masks.reshape(-1, WIDTH), np.ones((3, 5), np.uint8)).reshape(masks.shape)
        masks &= ~(rim & _speckle(0.5 * strength(), count, rng))
    if happens(0.5):  # shadows on a wall, and other things that move
        place = (
            rng.uniform(0, 0.9),
            rng.normal(0, 0.12),
            rng.uniform(0.05, 0.5),
            rng.uniform(0.05, 0.3) * severity + 0.02,
        )
        masks |= _speckle(0.7 * strength() * _blot(*place), count, rng)
    if floor and happens(0.8):  # a shadow or a reflection at the feet
        place = rng.normal(0.98, 0.025), rng.normal(0, 0.12), rng.uniform(0.02, 0.08), rng.uniform(0.1, 0.4)
        masks |= _speckle(1.4 * strength() * _blot(*place), count, rng)
    if floor and happens(0.12):  # legs mirrored in a polished floor
        soles = CROWN + BODY
        masks[:, soles:] |= (masks & _speckle(strength(), count, rng))[:, soles - 1 : 2 * soles - HEIGHT - 1 : -1]
    if happens(0.12):  # the walker's shadow on a wall close by
        place = rng.uniform(0.2, 0.7), rng.normal(0, 0.3), rng.uniform(0.1, 0.3), 0.3
        masks |= _beside(masks, rng.uniform(0.1, 0.4), rng) & _speckle(0.8 * strength() * _blot(*place), count, rng)
    if floor and rng.random() < 0.35:  # feet that are lost in the floor, or in the border
        for mask, lost in zip(masks, rng.random(count) * rng.uniform(0, 0.09) + rng.uniform(0, 0.025), strict=True):
            mask[CROWN + round(BODY * (1 - lost)) :] = 0
    if severity > 1.5 and rng.random() < 0.5:  # the scene itself, as when the camera moves
        masks |= _speckle(
            rng.uniform(0.1, 0.7) * _blot(0.5, rng.normal(0, 0.2), rng.uniform(0.4, 0.8), 0.4), count, rng
        )
    return masks


def _behind_a_wall(masks: Image, shown: float, rng: Generator) -> Image:
    """Only the upper share `shown` of the body."""
    edges = CROWN + BODY * (shown + rng.normal(0, rng.choice((0.006, 0.02)), len(masks)))
    return masks * (np.arange(HEIGHT) < edges[:, None])[..., None]


def _boxed(masks: Image, rng: Generator) -> Image:
    """With a box that some other program drew around the walker or a part of them, or a large thing that they push."""
    masks, share, margin = masks.copy(), rng.uniform(0.4, 1.05), int(rng.integers(8))
    thickness, shift = int(rng.choice((-1, -1, 2))), int(rng.normal(0, 3))
    for mask in masks:
        x, y, width, height = cv2.boundingRect(mask)
        corner = x + width + margin + shift, y + height + margin
        cv2.rectangle(mask, (x - margin + shift, y - margin), (corner[0], y + int(share * height)), (255,), thickness)
        if share < 0.65:  # its outline goes on below the part that was filled as a trunk's holes are
            cv2.rectangle(mask, (x - margin + shift, y - margin), corner, (255,), 1)
    return masks


def _framed(masks: Image, rng: Generator) -> Image:
    """With what a segmenter keeps of a thin drawn box: the bar or label along its top, and bits of its other sides."""
    bars, sides = np.zeros_like(masks), np.zeros_like(masks)
    margin, above, thickness = int(rng.integers(2, 9)), int(rng.integers(-2, 6)), int(rng.integers(2, 6))
    for mask, bar, side in zip(masks, bars, sides, strict=True):
        x, y, width, height = cv2.boundingRect(mask)
        left, top, right = max(x - margin, 0), max(y - above, 0), x + width + margin
        bar[top : top + thickness, left:right] = 255
        cv2.rectangle(side, (left, top), (right, y + height + margin // 2), (255,), 1)
    return (
        masks
        | (bars & _speckle(rng.uniform(0.7, 1.2), len(masks), rng))
        | (sides & _speckle(rng.random(), len(masks), rng))
    )


def _piece(masks: Image, rng: Generator) -> Image:
    """The legs alone, a body without its head and shoulders, or one that is upside down."""
    if rng.random() < 0.15:
        return masks[:, ::-1]
    return masks * (rng.uniform(0.22, 0.65) < _ROWS)


def _spliced(masks: Image, others: Image, share: float, rng: Generator) -> Image:
    """With a run of frames, this `share` of all, taken from `others`."""
    chosen = np.roll(np.arange(len(masks)) < share * len(masks), rng.integers(len(masks)))
    return np.where(chosen[:, None, None], others, masks)


def _beside(masks: Image, apart: float, rng: Generator) -> Image:
    """Moved to where a companion would be seen, `apart` body heights to one side."""
    scale, right = rng.normal(0.96, 0.03 + 0.2 * apart), rng.choice((-1, 1)) * apart
    down = rng.normal(0, 0.015 + 0.1 * apart) + (1 - scale) * rng.random()
    shift = np.array([WIDTH / 2, CROWN]) * (1 - scale) + BODY * np.array([right, down])
    drifts = np.linspace(-1, 1, len(masks)) * rng.normal(0, 2)
    matrices = (np.array([[scale, 0, shift[0] + drift], [0, scale, shift[1]]]) for drift in drifts)
    return np.array(
        [cv2.warpAffine(m, a, (WIDTH, HEIGHT), flags=cv2.INTER_NEAREST) for m, a in zip(masks, matrices, strict=True)]
    )


def _thing(phases: Floats, rng: Generator) -> Image:
    """Poles, slivers, boxes, blobs and foliage, which may sway or pulse in a rhythm."""
    count = len(phases)
    masks = np.zeros((count, HEIGHT, WIDTH), np.uint8)
    wave = np.sin(2 * np.pi * (rng.integers(1, 3) * phases + rng.random()))
    slender = rng.random() < 0.5
    for index in range(rng.integers(1, 5)):
        size = rng.uniform((0.015, 0.1), (0.12 if slender else 0.35, 0.4)) * BODY
        centre = (WIDTH / 2, CROWN + BODY / 2) + rng.normal(0, (0.1, 0.25)) * BODY * (index > 0)
        size[1] = size[1] if index else BODY / 2
        corners = (
            np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) if rng.random() < 0.4 else rng.uniform(-1.2, 1.2, (9, 2))
        )
        outline = centre + (corners * size) @ np.array([[1, 0], [rng.normal(0, 0.12), 1]])
        sway = rng.normal(0, rng.exponential(2.5), outline.shape) * (1, 0.4)
        shaken = outline + wave[:, None, None] * sway + rng.normal(0, rng.exponential(1), (count, *outline.shape))
        for mask, points in zip(masks, shaken, strict=True):
            fill(mask, points[None], [255])
    if rng.random() < 0.6:
        masks &= _speckle(rng.uniform(0.4, 1), count, rng)
    if rng.random() < 0.5:
        place = rng.random(), rng.normal(0, 0.1), rng.uniform(0.1, 0.6), rng.uniform(0.05, 0.35)
        masks |= _speckle(rng.uniform(0.1, 0.9) * _blot(*place), count, rng)
    return masks


def _aligned(masks: Image, shrink: float = 1) -> tuple[Image, list[int]]:
    """The aligned silhouettes of the masks that are not empty, as seen at this scale, and their indices."""
    if shrink < 1:
        size = round(WIDTH * shrink), round(HEIGHT * shrink)
        small = cv2.resize(np.ascontiguousarray(masks).reshape(-1, WIDTH), (size[0], size[1] * len(masks)))
        masks = cv2.threshold(small, 127, 255, cv2.THRESH_BINARY)[1].reshape(len(masks), size[1], size[0])
    boxes = [cv2.boundingRect(mask) for mask in masks]
    seen = [index for index, box in enumerate(boxes) if box[3] >= 8]
    found = [aligned(masks[index, y : y + h, x : x + w]) for index in seen for x, y, w, h in [boxes[index]]]
    return np.array(found, np.uint8).reshape(-1, GEI_HEIGHT, GEI_WIDTH), seen


def _overlap(a: Floats, b: Floats) -> float:
    return float(np.minimum(a, b).sum() / np.maximum(a, b).sum())
