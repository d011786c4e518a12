"""A session as the JSON and images that the page draws."""

import cv2
import numpy as np
from msgspec.structs import replace

from gaitpipe.config import Settings
from gaitpipe.gallery.names import name_key
from gaitpipe.lines import match_line
from gaitpipe.records import Match, Picture, Silhouette
from gaitpipe.rendering.drawing import Outline, foreground
from gaitpipe.rendering.encoding import jpeg, png
from gaitpipe.sources.pictures import to_bgr
from gaitpipe.web.live.enrolling import Enrolment
from gaitpipe.web.live.moments import Moment, TrackState
from gaitpipe.web.live.session import Session
from gaitpipe.web.live.views import DIRECTIONS, next_view
from gaitpipe.web.live.walks import SeenWalk
from gaitpipe.web.server import Message

SHOWN_PIXELS = 1280
MAX_DETAILED_WALKERS = 4
MIN_SAMPLES = 6  # of the gait signal; a track with fewer is mostly scenery that moved
MAX_LISTED_PEOPLE = 300
THUMBNAILS = 2


def state_message(session: Session, search: str = "") -> Message:
    """All that changes more slowly than the picture. It lists the first people whose names hold `search`."""
    with session.lock:
        people = {} if session.current.problem else session.people
        wanted = name_key(search)
        found = [name for name in people if wanted in name_key(name)] if wanted else [*people]
        found.sort(key=lambda name: not (wanted and name_key(name) == wanted))
        return {
            "type": "state",
            "status": session.feed.status._asdict() | {"kind": session.feed.source.kind},
            "network_problem": session.network_problem,
            "chosen": session.chosen,
            "resolution": session.resolution,
            "choices": [{"key": key, "group": c.group, "label": c.label} for key, c in session.choices.menu.items()],
            "recent": [
                _seen_walk(seen) | {"enrolled": session.owners.get(seen.enrolled_id or 0)} for seen in session.recent
            ],
            "gallery": {
                "problem": session.current.problem,
                "count": len(people),
                "found": len(found),
                "people": [
                    {"name": name, "count": len(people[name]), "walks": people[name][-THUMBNAILS:]}
                    for name in found[:MAX_LISTED_PEOPLE]
                ],
            },
            "enrolment": session.enrolment and _enrolment(session.enrolment),
        }


def _enrolment(enrolment: Enrolment) -> Message:
    wanted = next_view(enrolment.views)
    return {
        "name": enrolment.name,
        "enrolled": len(enrolment.enrolled_ids),
        "notice": enrolment.notice,
        "views": sorted(enrolment.views),
        "next": wanted and {"view": wanted, "directions": DIRECTIONS[wanted]},
        "walks": [
            _seen_walk(walk.seen) | {"view": walk.view, "kept": walk.kept, "doubt": enrolment.doubt(walk)}
            for walk in enrolment.walks
        ],
    }


def moment_message(moment: Moment, settings: Settings) -> tuple[Message, bytes]:
    """One frame's overlay, in the pixels of the working picture, and the picture as JPEG."""
    frame = moment.frame
    height, width = frame.picture.luma.shape
    # Those with an answer come first and then the longest in view, so that the order is steady.
    walkers = [track for track, state in moment.tracks.items() if state.answer or len(state.signal) >= MIN_SAMPLES]
    detailed = sorted(walkers, key=lambda track: (moment.tracks[track].answer is None, track))[:MAX_DETAILED_WALKERS]
    message = {
        "type": "moment",
        "seconds": frame.seconds,
        "size": (width, height),
        "hint": moment.hint,
        "fps": moment.fps,
        "dropped": moment.dropped,
        "mask": png(foreground(frame)) if frame.patches or frame.silhouettes else None,
        "bodies": [_body(body, moment.tracks.get(body.track)) for body in frame.silhouettes if body.track is not None],
        "walkers": [_walker(track, moment.tracks[track]) for track in detailed],
    }
    return message, jpeg(to_bgr(_sharpest(moment, settings)))


def _sharpest(moment: Moment, settings: Settings) -> Picture:
    """The chain works on a reduced picture, which looks soft on a large screen."""
    picture = moment.frame.picture
    left, top, right, bottom = picture.source_xyxy
    if moment.live_frame is None or not max(picture.luma.shape) < max(right - left, bottom - top) <= SHOWN_PIXELS:
        return picture
    return moment.live_frame.picture(replace(settings, input=replace(settings.input, working_pixels=SHOWN_PIXELS)))


def _body(body: Silhouette, state: TrackState | None) -> Message:
    contours = Outline.of(body).contours
    answer = state.answer if state else None
    return {
        "track": body.track,
        "box": [int(side) for side in body.xyxy],
        "outlines": [cv2.approxPolyDP(contour, 0.8, True).ravel().tolist() for contour in contours if len(contour) > 7],
        "usable": body.flaw is None,
        "label": answer and answer.label,
        "tone": _tone(answer),
    }


def _walker(track: int, state: TrackState) -> Message:
    return {
        "track": track,
        "gei": None if state.gei is None else png(state.gei),
        "signal": np.round(state.signal, 3).tolist(),
        "cycles": np.round(state.cycles, 3).tolist(),
        "answer": state.answer and _answer(state.answer),
    }


def _seen_walk(seen: SeenWalk) -> Message:
    return {"id": seen.id, "gei": png(seen.match.walk.gei), "answer": _answer(seen.match)}


def _answer(match: Match) -> Message:
    nearest = match.candidates[0].walk_id if match.candidates else None
    return match_line(match) | {"nearest": nearest, "label": match.label, "tone": _tone(match)}


def _tone(match: Match | None) -> str:
    return "measuring" if match is None else "named" if match.person else "likely" if match.likely else "unknown"
