"""A review as the JSON that the page draws."""

from collections import Counter
from collections.abc import Hashable, Sequence

from gaitpipe.lines import walk_line
from gaitpipe.progress import Notice
from gaitpipe.records import LIKELY
from gaitpipe.web.review.draft import DISCARDED, name_of
from gaitpipe.web.review.pictures import has_footage
from gaitpipe.web.review.questions import Question
from gaitpipe.web.review.session import ReviewSession, described
from gaitpipe.web.server import Message

SAMPLE_WALKS = 3
MAX_QUESTIONS = 40
MAX_LISTED_PEOPLE = 2000
MAX_LISTED_NOTICES = 200
MAX_TIMELINES = 12
MAX_TIMELINE_WALKS = 300
MIN_FIT = 0.0  # the log likelihood ratio below which a walk is more likely not its group's


def state_message(session: ReviewSession) -> Message:
    """Every group in brief, the questions, and what Save and Undo would do."""
    draft, unsaved = session.draft, session.draft.unsaved
    changes = Counter((draft.owners[row], name) for row, name in unsaved.items())
    changed = {draft.keys[row] for row in unsaved}
    asked = {one.group: one for one in reversed(session.questions) if name_of(one.other)}  # the likeliest name

    def order(key: str) -> tuple[bool, str, int]:
        return key == DISCARDED, (name_of(key) or "").casefold(), -len(draft.groups[key])

    return {
        "version": session.version,
        "gallery": session.gallery.path.name,
        "people": [*session.people][:MAX_LISTED_PEOPLE],
        "groups": [
            _summary(session, key, 1) | {"unsaved": key in changed, "guess": _guess(session, key, asked.get(key))}
            for key in sorted(draft.groups, key=order)
        ],
        "questions": [
            {"group": _summary(session, group), "other": _summary(session, other), "probability": probability}
            for group, other, probability in session.questions[:MAX_QUESTIONS]
        ],
        "changes": [{"from": owner, "to": name, "count": count} for (owner, name), count in changes.items()],
        "undo": described(step) if (step := session.last_step) else None,
        "notices": [_noted(one) for one in session.notices[:MAX_LISTED_NOTICES]],
    }


def _summary(session: ReviewSession, key: str, samples: int = SAMPLE_WALKS) -> Message:
    """Someone who has too few walks here is shown by the GEIs that the gallery has."""
    rows, name = session.draft.groups.get(key, []), name_of(key)
    shown = rows[:: max(len(rows) // samples, 1)][:samples]
    elsewhere = not any(session.draft.owners[row] for row in shown)
    return {
        "key": key,
        "title": name or session.titles[key],
        "name": name,
        "count": len(rows),
        "samples": [{"row": row, "footage": has_footage(session.walks[row])} for row in shown],
        "enrolled": session.people.get(name or "", ())[: samples - len(shown)] if elsewhere else (),
    }


def _guess(session: ReviewSession, key: str, question: Question | None) -> Message | None:
    """Whom an unnamed group is probably, or whom else a named one plainly looks like."""
    if name := name_of(key):
        person = session.matches[key].person if key in session.matches else None
        plainly = person not in (None, name) and not session.settings.matching.closed_set
        return {"name": person} if plainly else None
    if question and question.probability >= LIKELY and (person := name_of(question.other)):
        return {"name": person, "key": question.other, "probability": question.probability}
    return None


def group_message(session: ReviewSession, key: str, count: int) -> Message:
    """The first `count` walks of a group: those that fit it worst, and then the rest in the order of the inputs."""
    rows = session.rows_of(key)
    odd = _misfits(session, rows) if key != DISCARDED else {}
    shown = sorted(rows, key=lambda row: odd.get(row, MIN_FIT))[:count]
    return {
        "version": session.version,
        "key": key,
        "walks": [_walk(session, row) | {"odd": row in odd} for row in shown],
        **_timelines(session, rows),
    }


def _misfits(session: ReviewSession, rows: Sequence[int]) -> dict[int, float]:
    """The walks that are unlike the rest, with their fit. A track is one person, so its best walk speaks for it.

    That takes three tracks, and a rest: most of them must fit.
    """
    tracks = [session.walks[row].track_key for row in rows]
    if len({*tracks}) < 3:
        return {}
    best: dict[Hashable, float] = {}
    for track, fit in zip(tracks, session.grouper.fit(rows), strict=True):
        best[track] = max(fit, best.get(track, fit))
    if 2 * sum(fit < MIN_FIT for fit in best.values()) >= len(best):
        return {}
    return {row: best[track] for row, track in zip(rows, tracks, strict=True) if best[track] < MIN_FIT}


def _noted(notice: Notice) -> str:
    when = "" if notice.start is None else f" at {notice.start:.0f} s"
    return f"{notice.source}{when}: {notice.reason}"


def _walk(session: ReviewSession, row: int) -> Message:
    found = session.walks[row]
    line = walk_line(found.origin.source, found.walk)
    return line | {"row": row, "footage": has_footage(found), "person": session.draft.owners[row]}


def _timelines(session: ReviewSession, rows: Sequence[int]) -> Message:
    """When the group's walks were in each of its first recordings, and when the others' were."""
    own = set(rows)
    recordings: dict[str, list[int]] = {session.walks[r].origin.identity: [] for r in rows if session.walks[r].walk.end}
    for row, found in enumerate(session.walks):
        if found.origin.identity in recordings:
            recordings[found.origin.identity].append(row)
    timelines = []
    for there in [*recordings.values()][:MAX_TIMELINES]:
        walks = [session.walks[row].walk for row in there]
        drawn = sorted(there, key=lambda row: row not in own)[:MAX_TIMELINE_WALKS]
        timelines.append(
            {
                "seconds": max(walk.seen[1] if walk.seen else walk.end or 0.0 for walk in walks),
                "own": [_walk(session, row) for row in drawn if row in own],
                "others": [(session.walks[r].walk.start, session.walks[r].walk.end) for r in drawn if r not in own],
            }
        )
    return {"timelines": timelines, "recordings": len(recordings)}
