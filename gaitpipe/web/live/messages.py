"""A session as the JSON and images that the page draws. msgspec writes bytes as base64."""

from itertools import islice
from typing import Any

import cv2
import numpy as np
from msgspec.structs import replace

from gaitpipe.config import Settings
from gaitpipe.lines import match_line
from gaitpipe.records import Image, Match, Picture, Silhouette
from gaitpipe.rendering.drawing import foreground
from gaitpipe.sources.pictures import to_bgr
from gaitpipe.web.live.enrolling import Sighting
from gaitpipe.web.live.moments import Moment, Story
from gaitpipe.web.live.session import Session

Message = dict[str, Any]

SHOWN_PIXELS = 1280
JPEG_QUALITY = 80
DETAILED_WALKERS = 4
LISTED_PEOPLE = 300
THUMBNAILS = 3


def png(image: Image) -> bytes:
    return cv2.imencode(".png", image)[1].tobytes()


def state_message(session: Session) -> Message:
    """All that changes more slowly than the picture."""
    with session.lock:
        enrolment, people = session.enrolment, session.people
        return {
            "type": "state",
            "status": session.feed.status._asdict() | {"kind": session.feed.source.kind},
            "chosen": session.chosen,
            "resolution": session.resolution,
            "choices": [{"key": key, "group": c.group, "label": c.label} for key, c in session.choices.menu.items()],
            "recent": [_sighting(sighting) for sighting in session.recent],
            "gallery": {
                "problem": session.current.problem,
                "count": len(people),
                "people": [
                    {"name": name, "count": len(walks), "walks": walks[-THUMBNAILS:]}
                    for name, walks in islice(people.items(), LISTED_PEOPLE)
                ],
            },
            "enrolment": enrolment
            and {
                "name": enrolment.name,
                "enrolled": len(people.get(enrolment.name, ())),
                "notice": enrolment.notice,
                "walks": [_sighting(walk) | {"doubt": enrolment.doubt(walk)} for walk in enrolment.walks],
            },
        }


def moment_message(moment: Moment, settings: Settings) -> tuple[Message, bytes]:
    """One frame's overlay, in the pixels of the working picture, and the picture as JPEG."""
    frame = moment.frame
    height, width = frame.picture.luma.shape
    # Those with a GEI come first and then the longest in view, so that the order is steady.
    detailed = sorted(moment.stories, key=lambda track: (moment.stories[track].gei is None, track))[:DETAILED_WALKERS]
    message = {
        "type": "moment",
        "seconds": frame.seconds,
        "size": (width, height),
        "hint": moment.hint,
        "fps": moment.fps,
        "dropped": moment.dropped,
        "mask": png(foreground(frame)) if frame.patches else None,
        "bodies": [_body(body, moment.stories.get(body.track)) for body in frame.silhouettes if body.track is not None],
        "walkers": [_walker(track, moment.stories[track]) for track in detailed],
    }
    image = to_bgr(_sharpest(moment, settings))
    return message, cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY))[1].tobytes()


def _sharpest(moment: Moment, settings: Settings) -> Picture:
    """The chain works on a reduced picture, which looks soft on a large screen."""
    picture = moment.frame.picture
    left, top, right, bottom = picture.source_xyxy
    if moment.shot is None or not max(picture.luma.shape) < max(right - left, bottom - top) <= SHOWN_PIXELS:
        return picture
    return moment.shot.picture(replace(settings, input=replace(settings.input, working_pixels=SHOWN_PIXELS)))


def _body(body: Silhouette, story: Story | None) -> Message:
    contours, _ = cv2.findContours(body.mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=body.xyxy[:2])
    answer = story.answer if story else None
    return {
        "track": body.track,
        "box": [int(side) for side in body.xyxy],
        "outlines": [cv2.approxPolyDP(contour, 0.8, True).ravel().tolist() for contour in contours if len(contour) > 7],
        "usable": body.flaw is None,
        "answered": answer is not None,
        "person": answer.person if answer else None,
    }


def _walker(track: int, story: Story) -> Message:
    return {
        "track": track,
        "gei": None if story.gei is None else png(story.gei),
        "signal": np.round(story.signal, 3).tolist(),
        "cycles": np.round(story.cycles, 3).tolist(),
        "answer": story.answer and _answer(story.answer),
    }


def _sighting(sighting: Sighting) -> Message:
    return {"id": sighting.id, "gei": png(sighting.match.walk.gei), "answer": _answer(sighting.match)}


def _answer(match: Match) -> Message:
    return match_line(match) | {"nearest": match.candidates[0].walk_id if match.candidates else None}
