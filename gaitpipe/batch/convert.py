"""Converting a tree of recordings to a folder of GEIs, in a run that can be repeated, interrupted and resumed."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from gaitpipe.batch.export import DetailCollector, Options, SavedWalk, exported
from gaitpipe.batch.ledger import Blocked, Ledger, LedgerEntry, open_ledger
from gaitpipe.batch.manifest import COLUMNS, layout_of, manifest_rows
from gaitpipe.batch.plan import Job, assign_places, gather, is_there, recognise_inputs, settle_roots
from gaitpipe.batch.sheet import contact_sheet
from gaitpipe.config import Settings
from gaitpipe.datasets.converted import CONTACT_SHEET, INDEX, MANIFEST, StoredInput, has_ledger
from gaitpipe.datasets.layouts import PEOPLE, Layout, layout_named
from gaitpipe.datasets.records import RECORD_SUFFIX, Origin, Reading, Recipe, Record, pack_record, unpack_record
from gaitpipe.errors import InputError, OutputError, SettingsError
from gaitpipe.progress import Notice, Progress, no_advance, no_progress
from gaitpipe.records import NoWalk
from gaitpipe.runner.reading import read_events, whole
from gaitpipe.sources.inputs import Input, Unreadable
from gaitpipe.spreadsheet import csv_writer

SIDES = range(16, 2049)
WHEREABOUTS = ("path", "root", "root_is_inferred", "stamp", "identity")


class Converted(Struct, frozen=True):
    """What one input gave. It is `unchanged` if an earlier run had done the work. `missed` were seen, with no walk."""

    source: str
    walks: tuple[SavedWalk, ...]
    reason: str | None
    failed: bool
    warnings: tuple[str, ...]
    unchanged: bool
    missed: tuple[NoWalk, ...] = ()

    def notices(self) -> Iterator[Notice]:
        return Reading(self.source, (), self.missed, self.reason, self.failed, self.warnings).notices()


@contextmanager
def conversion(
    inputs: Sequence[str | Input], output: Path, settings: Settings, options: Options, layout: str | None = None
) -> Iterator["Run"]:
    """Hold the output folder and yield the planned Run. Its manifest is brought up to date however the block ends."""
    if len(options.size) != 2 or not all(side in SIDES for side in options.size):
        raise SettingsError(f"a GEI's sides must be from {SIDES[0]} to {SIDES[-1]} pixels, not {options.size}")
    if options.silhouettes not in (None, "png", "opengait"):
        raise SettingsError(f"silhouettes are written as png or opengait, not {options.silhouettes}")
    if not isinstance(layout, str | None):
        raise SettingsError(f"a layout is a name or a pattern such as '{{person}}-{{sequence}}', not {layout!r}")
    given = None if layout is None else layout_named(layout)
    jobs = gather(inputs, output, settings)
    if not has_ledger(str(output)):
        settle_roots(inputs, jobs, output)  # to refuse before anything is written
    with open_ledger(output) as ledger:
        settle_roots(inputs, jobs, output, list(ledger.entries.values()))
        run = Run(ledger, jobs, given, options, settings)
        try:
            yield run
        except BaseException:
            with suppress(OutputError, OSError):
                run.write_index()
            raise
        run.write_index()


class Run:
    """The jobs of one call, of which `stale` need work.

    `gone` names the entries of inputs that have vanished or hold something else now, and `remarks` are for the user.
    """

    def __init__(
        self, ledger: Ledger, jobs: list[Job], layout: Layout | None, options: Options, settings: Settings
    ) -> None:
        self.ledger, self.jobs, self.options, self.settings = ledger, jobs, options, settings
        self.recipe = Recipe(settings, options)
        self.remarks: list[str] = []
        self._set_edited_index_aside()
        recognise_inputs(jobs, ledger)
        names, paths = {job.name for job in jobs}, {job.entry.path for job in jobs if job.entry.root}
        self.gone: list[str] = []
        for name, entry in list(ledger.entries.items()):
            if name not in names and (entry.path in paths or not is_there(entry)):
                if entry.walks or (entry.files and entry.path not in paths):
                    self.gone.append(name)
                else:
                    ledger.forget(name)
        self.layout = layout or layout_of({one.key for one in (*ledger.entries.values(), *(j.entry for j in jobs))})
        assign_places(jobs, ledger, self.layout or PEOPLE, given=layout is not None)
        self.stale = [job for job in jobs if isinstance(job.item, Input) and not self._is_done(job, job.item)]

    def doubtful_people(self) -> list[str]:
        """The folders that were given side by side, if each holds only folders, which may as well be the people."""
        paths = [job.entry.key.split("/") for job in self.jobs if job.entry.root_is_inferred]
        names = sorted({path[0] for path in paths})
        return names if len(names) > 1 and all(len(path) > 2 for path in paths) else []

    def _set_edited_index_aside(self) -> None:
        for name in filter(self.ledger.is_foreign, (MANIFEST, CONTACT_SHEET)):
            if name not in self.ledger.index.files:
                raise self.ledger.in_the_way(name)
            path = self.ledger.folder / name
            aside = next(p for n in count(1) if not (p := path.with_stem(f"{path.stem}.edited{n}")).exists())
            path.rename(aside)
            self.remarks.append(f"{path} was edited, which changes nothing in gaitpipe; your version is now {aside}")

    def _is_done(self, job: Job, item: Input) -> bool:
        old, place = self.ledger.entries.get(job.name), job.entry.place
        if not (old and old.place and place and self.recipe.accepts(item.kind, old.recipe)):
            return False
        if self.options.silhouettes != "opengait":
            place = replace(place, opengait=old.place.opengait)
        return old.place == place and self.ledger.is_intact(old)

    def results(
        self, progress: Progress = no_progress, scheduler: str | None = None, prune: bool = False
    ) -> Generator[Converted, None, None]:
        """Do the work, saving each input's files as it ends, and report every input in order."""
        detailed = self.options.per_cycle or self.options.silhouettes
        read = partial(
            read_events,
            observer=partial(DetailCollector, self.options, self.settings) if detailed else None,
            every_frame=self.options.silhouettes is not None,
            scheduler=scheduler,
        )
        items, stale, saved = (
            [job.item for job in self.stale],
            {job.name for job in self.stale},
            dict[str, LedgerEntry](),
        )
        unsound = set()
        with (
            progress(len(items), "inputs") as advance,
            closing(read(items, self.settings, None if advance is no_advance else advance)) as events,
        ):
            readings = whole(events)
            for job in self.jobs:
                while job.name in stale and job.name not in saved:
                    number, reading = next(readings)
                    saved[self.stale[number].name] = self._save(self.stale[number], reading)
                if isinstance(job.item, Unreadable):
                    entry = self._fail(job, job.item.reason)
                else:
                    entry = saved.pop(job.name) if job.name in stale else self._follow(job)
                if entry.failed or entry.warnings or not entry.walks:
                    unsound.add(entry.path)
                unchanged = job.name not in stale and not entry.failed
                found = entry.walks, entry.reason, entry.failed, entry.warnings
                yield Converted(job.item.source, *found, unchanged, entry.missed)
        if prune:  # but not what a spoilt copy of a video has taken the place of, nor after a slip of the keyboard
            readable = any(isinstance(job.item, Input) for job in self.jobs)
            self.gone = [name for name in self.gone if readable and self.ledger.entries[name].path not in unsound]
            for name in self.gone:
                self.ledger.forget(name)

    def _heading(self, job: Job) -> Record:
        assert isinstance(job.item, Input) and job.entry.place
        labels = {"sequence": job.entry.place.sequence, "view": job.entry.place.view}
        if isinstance(job.item, StoredInput):
            origin = replace(job.item.record.origin, **{key: label for key, label in labels.items() if label})
            return replace(job.item.record, origin=origin)
        path = job.entry.path if job.entry.root else ""
        fps = self.settings.input.fps
        return Record(Origin(job.item.source, path, job.item.kind, job.entry.identity, fps, **labels))

    def _save(self, job: Job, reading: Reading) -> LedgerEntry:
        assert isinstance(job.item, Input) and job.entry.place
        earlier = self.ledger.entries.get(job.name, LedgerEntry())
        if reading.failed and (earlier.walks or not reading.walks):
            return self._fail(job, str(reading.reason))
        if reading.needs_network and len(reading.walks) < len(earlier.walks):
            kept = "the walks of an earlier run are kept, as it found more than this one could"
            return replace(self._follow(job), warnings=(*reading.warnings, kept))
        walks, files = exported(reading, self._heading(job), job.entry.place, self.options)
        outcome = {field: getattr(reading, field) for field in ("missed", "reason", "failed", "warnings")}
        entry = replace(job.entry, recipe=self.recipe.of(job.item.kind, reading), walks=walks, **outcome)
        try:
            return self.ledger.install(job.name, entry, files)
        except Blocked as error:
            return self._fail(job, str(error))

    def _follow(self, job: Job) -> LedgerEntry:
        """Note where an input that needs no work is now, in its record too."""
        old, new = self.ledger.entries[job.name], job.entry
        if all(getattr(old, field) == getattr(new, field) for field in WHEREABOUTS) or not old.place:
            return old
        entry, files = replace(old, **{field: getattr(new, field) for field in WHEREABOUTS}), []
        with suppress(OSError, InputError):
            if (old.path, old.identity) != (new.path, new.identity):
                name = old.place.stem + RECORD_SUFFIX
                record, reading = unpack_record((self.ledger.folder / name).read_bytes())
                files.append((name, pack_record(replace(self._heading(job), images=record.images), reading)))
        return self.ledger.install(job.name, entry, files, keep=True)

    def _fail(self, job: Job, reason: str) -> LedgerEntry:
        """Record an input that could not be read or saved. All that it gave in earlier runs is kept."""
        earlier = self.ledger.entries.get(job.name)
        kept = earlier if earlier and (earlier.files or earlier.former) else job.entry
        self.ledger.record(job.name, replace(kept, recipe="", reason=reason, failed=True))
        return replace(job.entry, reason=reason, failed=True)

    def write_index(self) -> None:
        """Write the manifest and the contact sheet, which cover the inputs of earlier runs too."""
        ledger = self.ledger
        entries = sorted(
            ledger.entries.values(), key=lambda entry: (entry.key, entry.place.stem if entry.place else "")
        )
        with csv_writer(draft := ledger.staging / MANIFEST, COLUMNS) as write:
            for row in manifest_rows(entries):
                write(row)
        files = [(MANIFEST, draft.read_bytes())]
        if walks := [walk for entry in entries for walk in entry.walks]:
            files.append((CONTACT_SHEET, contact_sheet(ledger.folder, walks)))
        self._set_edited_index_aside()
        ledger.install(INDEX, LedgerEntry(), files)
