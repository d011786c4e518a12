"""How data sets name their files: from an input's path to its person, sequence and view.

Paths here are below the data set's folder, with forward slashes. Nothing is read from disk.
"""

import math
import re
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from gaitpipe.errors import InputError, SettingsError


class Label(NamedTuple):
    """Inputs with one person and `sequence` are one recording: its walks, or its views from several cameras.

    `sequence` and `view` are spelt as in the path, and are empty where the layout has none.
    """

    person: str
    sequence: str = ""
    view: str = ""
    condition: str = "all"


class Layout(NamedTuple):
    """`patterns` are regular expressions with the groups person, sequence and view. The first that fits counts.

    A published data set also has the `sequences` and `views` of each person, the sequences that are its `gallery`,
    and perhaps a rule for whom its protocol `trains_on`.
    """

    name: str
    patterns: tuple[str, ...]
    sequences: tuple[str, ...] = ()
    gallery: tuple[str, ...] = ()
    views: tuple[str, ...] = ()
    condition: Callable[[str], str] = lambda sequence: "all"
    trains_on: Callable[[str], bool] | None = None

    def label(self, path: str) -> Label | None:
        """None if the path does not fit. A file that `gei` wrote has the label of its recording."""
        path = _WALK_SUFFIX.sub("", path)
        for pattern in self.patterns:
            for text in (_SUFFIX.sub("", path), path):
                if found := re.search(pattern, text):
                    person, sequence, view = (found.groupdict().get(name) or "" for name in _FIELDS)
                    hidden = any(name.startswith(".") for name in (person, sequence, view))
                    return None if hidden else Label(person, sequence, view, self.condition(sequence))
        return None


# A sequence takes what the others leave, so that 001-nm-01-090 has the sequence nm-01.
_FIELDS = {"person": "[^/]+?", "sequence": "[^/]+", "view": "[^/]+?"}
_SUFFIX = re.compile(r"(?<=[^/])\.[A-Za-z0-9]{1,5}\Z")
_WALK_SUFFIX = re.compile(r"\.walk(s|\d+(\.cycle\d+)?(\.png)?)\Z")


def _view_group(angles: Sequence[int], digits: int = 3) -> str:
    return f"(?P<view>{'|'.join(f'{angle:0{digits}d}' for angle in angles)})"


EMPTY_SCENE = "bkgrd"  # the sequence in which CASIA-B filmed nobody
_CASIA_B_ANGLES = range(0, 181, 18)
_CASIA_B_NORMAL = tuple(f"nm-0{number}" for number in range(1, 7))
_CASIA_B_SEQUENCE = f"(?P<sequence>nm-0[1-6]|(?:bg|cl)-0[12]|{EMPTY_SCENE})"
CASIA_B = Layout(
    "CASIA-B",
    (rf"(?:^|/)(?P<person>[^/]+?)[-/_]{_CASIA_B_SEQUENCE}[-/_]{_view_group(_CASIA_B_ANGLES)}(?!\d)",),
    (*_CASIA_B_NORMAL, "bg-01", "bg-02", "cl-01", "cl-02"),
    _CASIA_B_NORMAL[:4],
    tuple(map(str, _CASIA_B_ANGLES)),
    lambda sequence: sequence[:2],
)
CASIA_A = Layout(
    "CASIA-A",
    (r"(?:^|/)(?P<person>[^/]+?)[-/](?P<view>00|45|90)_(?P<sequence>[1-4])(?!\d)",),
    ("1", "2", "3", "4"),
    ("1", "2"),
    ("0", "45", "90"),
    lambda sequence: "nm",
)
CASIA_C = Layout(
    "CASIA-C",
    (
        r"(?:^|/)01(?P<person>\d{3})(?P<sequence>fn0[0-3]|f[qsb]0[01])(?!\d)",
        r"(?:^|/)(?P<person>[^/]+?)[-/_](?P<sequence>fn0[0-3]|f[qsb]0[01])(?!\d)",
    ),
    ("fn00", "fn01", "fn02", "fn03", "fq00", "fq01", "fs00", "fs01", "fb00", "fb01"),
    ("fn00", "fn01"),
    condition=lambda sequence: sequence[:2],
)
_OU_MVLP_ANGLES = (*range(0, 91, 15), *range(180, 271, 15))
OU_MVLP = Layout(
    "OU-MVLP",
    (
        rf"(?:^|/)(?:Silhouette_)?{_view_group(_OU_MVLP_ANGLES)}-(?P<sequence>0[01])/(?P<person>\d{{5}})(?!\d)",
        rf"(?:^|/)(?P<person>\d{{5}})/(?P<sequence>0[01])/{_view_group(_OU_MVLP_ANGLES)}(?!\d)",  # as OpenGait has it
    ),
    ("00", "01"),
    ("01",),
    tuple(map(str, _OU_MVLP_ANGLES)),
    lambda sequence: "nm",
    lambda person: int(person) % 2 == 1 and person != "10307",  # 5,153 people train and 5,154 are tested
)
DATA_SETS = (CASIA_B, CASIA_A, CASIA_C, OU_MVLP)

# The last folder may hold the input as a file of its own, as OpenGait's 090/090.pkl.
SEQUENCES_AND_VIEWS = Layout(
    "<person>/<sequence>/<view>", (r"^(?P<person>[^/]+)/(?P<sequence>[^/]+)/(?P<view>[^/]+)(?:/[^/]+)?\Z",)
)
VIEWS_AND_SEQUENCES = Layout(
    "<person>/<view>/<sequence>", (r"^(?P<person>[^/]+)/(?P<view>[^/]+)/(?P<sequence>[^/]+)\Z",)
)
PEOPLE = Layout("a folder for each person", (r"^(?P<person>[^/]+)/(?P<sequence>.+)\Z",))

_VIEW_NAME = re.compile(
    r"(?i)(front(al)?|back|rear|side|lateral|left|right|diagonal|oblique)([-_ ]?(view|left|right))?"
    r"|(cam|camera|view|angle|deg|azimuth)[-_ ]?(\d+|(?<=[-_ ])\w+)|\d+ ?(°|deg|degrees)"
)
_ANGLE = re.compile(r"(?:\D*[-_ ])?(\d{1,3})(?:[-_]\w+)?")
_MIN_ANGLE_STEP = 9  # degrees; numbers that lie closer together count takes or people


def layout_named(text: str) -> Layout:
    """A data set by its name, such as "casia-b", or a pattern for the end of a path: "{person}-{sequence}-{view}"."""
    known = {layout.name.lower(): layout for layout in DATA_SETS}
    if text.lower() == "casia-b":  # one's own files may be named in its manner
        return CASIA_B._replace(patterns=CASIA_B.patterns + layout_named("{person}-{sequence}-{view}").patterns)
    if text.lower() in known:
        return known[text.lower()]
    parts, seen = [], set()
    for position, token in enumerate(re.split(r"(\{[^{}]*\}|<[^<>]*>|\*)", text)):
        if position % 2 == 0:
            parts.append(re.escape(token))
        elif token == "*":
            parts.append("[^/]*?")
        elif (name := token[1:-1]) in _FIELDS and name not in seen:
            seen.add(name)
            parts.append(f"(?P<{name}>{_FIELDS[name]})")
        else:
            raise SettingsError(f"the layout may hold {{person}}, {{sequence}} and {{view}} once each, not {token}")
    if "person" not in seen:
        raise SettingsError(
            f'the layout {text} has no {{person}}; try "{{person}}-{{sequence}}-{{view}}", or one of {", ".join(known)}'
        )
    return Layout(text, (f"(?:^|/){''.join(parts)}\\Z",))


def recognise_layout(paths: Sequence[str]) -> Layout:
    """The layout that most of the paths fit. Raises InputError where the folders that would be people are views."""
    sample = paths[:: 1 + len(paths) // 2000]

    def labels(layout: Layout) -> list[Label]:
        fitting = list(filter(None, map(layout.label, sample)))
        return fitting if 2 * len(fitting) > len(sample) else []

    for layout in DATA_SETS:
        if labels(layout):
            return layout
    if len(people := {label.person for label in labels(PEOPLE)}) > 1 and _are_views(people):
        raise InputError(
            f"the folders {', '.join(sorted(people)[:3])} look like views, not people; say where each path names "
            'its person, as in --layout "{view}/{person}/{sequence}"'
        )
    for layout in (SEQUENCES_AND_VIEWS, VIEWS_AND_SEQUENCES):
        if _are_views({label.view for label in labels(layout)}):
            return layout
    # Cameras may have any names. Unlike those of takes, they are not numbered, and nearly every sequence has them.
    found = labels(SEQUENCES_AND_VIEWS)
    views, recordings = {label.view for label in found}, {label[:2] for label in found}
    recurring = len(views) > 1 and len(recordings) > 2 and len(set(found)) > 0.75 * len(views) * len(recordings)
    return SEQUENCES_AND_VIEWS if recurring and not re.search(r"\d", "".join(views)) else PEOPLE


def _are_views(names: Collection[str]) -> bool:
    """Whether all are words for views, or angles at even steps of which one is a right angle."""
    if all(map(_VIEW_NAME.fullmatch, names)):
        return bool(names)
    angles = [int(found[1]) for found in map(_ANGLE.fullmatch, names) if found]
    stepped = len(angles) == len(names) and max(angles) <= 360 and math.gcd(360, *angles) >= _MIN_ANGLE_STEP
    return stepped and any(angle % 90 == 0 for angle in angles)


def plain_view(view: str) -> str:
    """A view as figures name it: 090 is 90."""
    return str(int(view)) if view.isdecimal() else view
