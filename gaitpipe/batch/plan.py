"""What a run of `gei` has to do: its inputs, which of them the folder holds already, and the place of each."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from gaitpipe.batch.ledger import Ledger, LedgerEntry
from gaitpipe.batch.places import Claims, choose_root, is_below, key_of, place_of
from gaitpipe.config import Settings
from gaitpipe.datasets.converted import StoredInput, has_ledger
from gaitpipe.datasets.inputs import absolute, find_inputs, format1_identity, identity, stamp
from gaitpipe.datasets.layouts import Layout
from gaitpipe.datasets.records import RECORD_SUFFIX
from gaitpipe.errors import InputError, OutputError
from gaitpipe.sources.inputs import ArrayInput, Input, Unreadable


class Job(Struct):
    """One input of a run, its `name` in the ledger, and its `entry` before any result. An Unreadable has no place."""

    item: Input | Unreadable
    entry: LedgerEntry
    name: str = ""


def gather(inputs: Sequence[str | Input], output: Path, settings: Settings) -> list[Job]:
    """The inputs, each once, without what an output folder inside a given folder holds."""
    real = cache(os.path.realpath)
    home, used = os.path.join(real(output), ""), has_ledger(str(output))  # noqa: PTH118
    found: dict[object, Job] = {}
    for given in inputs:
        if isinstance(given, Input):
            found[id(given)] = Job(given, LedgerEntry(Path(given.source).name or "arrays"))
            continue
        is_folder = os.path.isdir(given)  # noqa: PTH112, which never raises
        if is_folder and real(given) + os.sep == home:
            raise OutputError(f"the output folder is the input {given}; choose another, such as {output / 'geis'}")
        outside = is_folder and not real(given).startswith(home)
        for item in find_inputs([given], settings):
            path = absolute(item.stem if isinstance(item, StoredInput) else item.source)
            parent, _, name = path.rpartition(os.sep)
            if not (outside and f"{real(parent or os.sep)}{os.sep}{name}{os.sep}".startswith(home)):
                found.setdefault(path, Job(item, LedgerEntry(path)))
            elif isinstance(item, Input) and item.kind != "gei" and not used:
                raise OutputError(f"the output folder holds the input {item.source}; choose a folder of its own")
        if is_folder and not found:
            nothing = Unreadable(given, "the folder holds no input but the output folder")
            found[absolute(given)] = Job(nothing, LedgerEntry(absolute(given)))
    return list(found.values())


def settle_roots(
    inputs: Sequence[str | Input], jobs: list[Job], output: Path, earlier: Sequence[LedgerEntry] = ()
) -> None:
    """Give each job the folder below which its path is mirrored.

    An earlier root that had folders in it holds for all that lies in it, but one that nobody gave only for inputs
    that lie as its own do. Other inputs get a root of their own.
    """
    keys = defaultdict(list)
    for entry in earlier:
        if entry.files and "/" in entry.key:
            keys[entry.root].append(entry.key)
    inferred = set(keys) - {entry.root for entry in earlier if not entry.root_is_inferred}
    held = sorted((root for root in keys if root not in inferred or _lie_alike(jobs, root, keys[root])), key=len)

    def held_root(path: str) -> str | None:
        return next((root for root in reversed(held) if is_below(path, root) or path == root), None)

    given = [absolute(path) for path in inputs if isinstance(path, str) and os.path.lexists(path)]
    fresh = choose_root([path for path in given if not held_root(path)], {job.entry.path for job in jobs})
    for job in jobs:
        root = "" if isinstance(job.item, ArrayInput) else held_root(job.entry.path) or fresh
        is_inferred = bool(root) and root not in given and (root in inferred or root not in held)
        job.entry = replace(job.entry, root=root, root_is_inferred=is_inferred)
    for root in {job.entry.root for job in jobs} - {""}:
        folders = [path for path in given if (is_below(path, root) or path == root) and Path(path).is_dir()]
        if folders and os.path.realpath(output) == os.path.realpath(root):
            raise OutputError(f"the GEIs would be mixed with the inputs; choose another folder, such as {output}/geis")


def _lie_alike(jobs: list[Job], root: str, keys: list[str]) -> bool:
    """Whether a job is in one of the root's first folders that the `keys` are in, or as deep below it as they are."""
    folders, depths = {key.partition("/")[0] for key in keys}, {key.count("/") for key in keys}
    new = (key_of(job.entry.path, root) for job in jobs if is_below(job.entry.path, root))
    return any(key.partition("/")[0] in folders or key.count("/") in depths for key in new)


def recognise_inputs(jobs: list[Job], ledger: Ledger) -> None:
    """Name each job: as an entry with the same content, where there is one, and otherwise anew.

    Of several copies it is the one at its own path, else at its place in a copy of the tree, else one that has moved.
    """
    contents = list(_contents(jobs, ledger.entries.values()))
    in_run, unclaimed = {job.entry.path for job in jobs}, dict(ledger.entries)
    clues: list[tuple[Callable[[LedgerEntry], object], Callable[[LedgerEntry], object]]] = [
        (lambda old: old.path, lambda new: new.path),
        (lambda old: old.key, lambda new: new.key),
        (lambda old: old.path in in_run or not is_there(old), lambda new: True),
    ]
    for of_entry, of_job in clues:
        names = defaultdict(list)
        for name, entry in unclaimed.items():
            names[entry.identity, of_entry(entry)].append(name)
        for job, identities in zip(jobs, contents, strict=True):
            for one in identities:
                if not job.name and (same := names.get((one, of_job(job.entry)))):
                    job.name = same.pop()
                    del unclaimed[job.name]
    for job in jobs:
        job.name = job.name or os.urandom(8).hex()


def _contents(jobs: list[Job], earlier: Collection[LedgerEntry]) -> Iterator[tuple[str, ...]]:
    """Set each job's stamp and identity, and yield what its entry's may be. An untouched input is not read."""
    known = {(entry.path, entry.stamp): entry.identity for entry in earlier if entry.root}
    has_format1 = any(entry.identity and not entry.stamp for entry in earlier)
    for job in jobs:
        identities: tuple[str, ...] = ()
        try:
            if isinstance(item := job.item, Input):
                now = "memory" if isinstance(item, ArrayInput) else stamp(item)
                content = known.get((job.entry.path, now)) or identity(item)
                job.entry = replace(job.entry, stamp=now, identity=content)
                identities = (content, format1_identity(item)) if has_format1 and type(item) is Input else (content,)
        except InputError as error:
            job.item = Unreadable(job.item.source, str(error))
        yield identities


def is_there(entry: LedgerEntry) -> bool:
    """Whether anything is at the input's path. Arrays, which never had one, are not missed."""
    return not entry.root or os.path.lexists(entry.path) or os.path.lexists(entry.path + RECORD_SUFFIX)


def assign_places(jobs: list[Job], ledger: Ledger, layout: Layout, given: bool) -> None:
    claims = Claims((name, entry.place) for name, entry in ledger.entries.items() if entry.place)
    for job in jobs:
        if isinstance(job.item, Unreadable):
            continue
        try:
            place = place_of(job.entry.key, not job.item.path.is_dir(), layout, given)
        except InputError as error:
            job.item = Unreadable(job.item.source, str(error))
            continue
        earlier = ledger.entries.get(job.name, LedgerEntry()).place
        if earlier and earlier.person and not place.person:  # a copy from a heap does not undo whose it is
            job.entry = replace(job.entry, place=earlier)
        else:
            job.entry = replace(job.entry, place=claims.claim(job.name, place))
