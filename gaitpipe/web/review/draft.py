"""Who is who, as the automatic grouping, the gallery and the user's marks together have it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from gaitpipe.gallery.marks import PLACING, Mark
from gaitpipe.gallery.names import name_key

DISCARDED = "discarded"
_PERSON = "person:"


def person_key(name: str) -> str:
    return _PERSON + name


def name_of(key: str) -> str | None:
    """The name in a group's key, if it is a person's."""
    return key.removeprefix(_PERSON) if key.startswith(_PERSON) else None


class Draft(NamedTuple):
    """Walks are known by their rows, and groups by their keys.

    `keys` has each walk's group and `groups` each group's walks. `apart` holds the pairs of groups that the user said
    are two people. `restorable` has the group that each discarded walk was in, and `owners` whose each walk is in the
    gallery now.
    """

    keys: list[str]
    groups: dict[str, list[int]]
    apart: set[frozenset[str]]
    restorable: dict[int, str]
    owners: Sequence[str | None]

    @property
    def unsaved(self) -> dict[int, str | None]:
        """The walks whose person is not the gallery's, each with the name that it is to have, if any."""
        return {row: name for row, key in enumerate(self.keys) if (name := name_of(key)) != self.owners[row]}


def replay(
    marks: Iterable[Mark],
    rows: Mapping[bytes, int],
    numbers: Sequence[int],
    owners: Sequence[str | None],
    people: Iterable[str],
) -> Draft:
    """Apply the marks on the walks that have `rows`, whose automatic groups are `numbers`. `people` are enrolled.

    A walk is where its last mark put it. But one that is enrolled stays its owner's, unless it was marked since.
    """
    spellings = {name_key(name): name for name in people} | {name: name for name in people}

    def key_for(name: str) -> str:
        if name not in spellings:
            spellings[name] = spellings.setdefault(name_key(name), name)
        return person_key(spellings[name])

    keys = [person_key(owner) if owner else f"found:{number}" for owner, number in zip(owners, numbers, strict=True)]
    discarded: set[int] = set()
    denials = []
    for mark in marks:
        owner = owners[row := rows[mark.digest]]
        if mark.action not in (*PLACING, "save"):
            denials.append(mark)
        elif owner and (mark.action == "save" or owner != mark.owner):  # the gallery has changed since
            keys[row] = person_key(owner)
            discarded.discard(row)
        elif mark.action == "discard":
            discarded.add(row)
        elif mark.action != "save":
            discarded.discard(row)
            if mark.action != "restore":
                keys[row] = key_for(mark.name) if mark.name else f"made:{mark.step}"
    restorable = {row: keys[row] for row in discarded}
    keys = [DISCARDED if row in discarded else key for row, key in enumerate(keys)]

    # A denial follows its walks into whichever groups they are now.
    sides: defaultdict[int, tuple[set[str], set[str]]] = defaultdict(lambda: (set(), set()))
    for mark in denials:
        sides[mark.step][mark.action == "differ from"].add(keys[rows[mark.digest]])
        if mark.name:
            sides[mark.step][1].add(key_for(mark.name))
    apart = {frozenset((one, other)) for ones, others in sides.values() for one in ones for other in others}

    groups: dict[str, list[int]] = {}
    for row, key in enumerate(keys):
        groups.setdefault(key, []).append(row)
    return Draft(keys, groups, apart, restorable, owners)


def titles(draft: Draft, numbers: Sequence[int]) -> dict[str, str]:
    """A name, or the number that `gaitpipe group` gives to the group's first walk: "Group 3", then "Group 3.2"."""
    found, used = {DISCARDED: "Discarded"}, defaultdict[int, int](int)
    for key in sorted(draft.groups.keys() - {DISCARDED}, key=lambda key: (key.startswith("made"), len(key), key)):
        if name := name_of(key):
            found[key] = name
        else:
            used[number := numbers[draft.groups[key][0]]] += 1
            found[key] = f"Group {number}" + (f".{used[number]}" if used[number] > 1 else "")
    return found
