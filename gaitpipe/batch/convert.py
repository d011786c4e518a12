"""Converting a tree of recordings to a folder of GEIs, in a run that can be repeated, interrupted and resumed."""

import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from gaitpipe.batch.export import Exported, Options, SavedWalk, SilhouetteFormat, export, stage
from gaitpipe.batch.layout import Layout
from gaitpipe.batch.ledger import STATE_FOLDER, Blocked, Entry, Ledger, open_ledger
from gaitpipe.batch.plan import Job, gather, plan, settle_root
from gaitpipe.batch.sheet import CONTACT_SHEET, contact_sheet
from gaitpipe.config import DEFAULTS, Settings
from gaitpipe.datasets.manifest import COLUMNS, MANIFEST
from gaitpipe.errors import OutputError, SettingsError
from gaitpipe.progress import Progress, no_progress, stand_still
from gaitpipe.records import GEI_HEIGHT, GEI_WIDTH
from gaitpipe.runner.child import Lost
from gaitpipe.runner.reading import in_order, run_locally
from gaitpipe.runner.workers import Advance
from gaitpipe.sources.inputs import Input, Unreadable
from gaitpipe.spreadsheet import csv_writer

SIDES = range(16, 2049)


class Converted(Struct, frozen=True):
    """What one input gave. It is `unchanged` if an earlier run had done the work."""

    source: str
    walks: tuple[SavedWalk, ...]
    reason: str | None
    failed: bool
    warnings: tuple[str, ...]
    unchanged: bool


def gei(
    inputs: str | Path | Iterable[str | Path],
    output: str | Path,
    settings: Settings = DEFAULTS,
    *,
    per_cycle: bool = False,
    size: tuple[int, int] = (GEI_HEIGHT, GEI_WIDTH),
    silhouettes: SilhouetteFormat | None = None,
    layout: str | None = None,
    scheduler: str | None = None,
    prune: bool = False,
    progress: Progress = no_progress,
) -> list[Converted]:
    """Write the GEIs of `inputs` below `output`, with a manifest and a contact sheet, and say what each input gave.

    `size` is the height and width. `layout` is a pattern such as "{person}-{sequence}-{view}", and `scheduler` the
    address of a Dask scheduler. `prune` removes the files of earlier inputs that no longer exist.
    """
    with conversion(inputs, output, settings, Options(per_cycle, (size[0], size[1]), silhouettes), layout) as run:
        return list(run.results(progress, scheduler, prune))


@contextmanager
def conversion(
    inputs: str | Path | Iterable[str | Path],
    output: str | Path,
    settings: Settings,
    options: Options,
    layout: str | None = None,
) -> Iterator["Run"]:
    """Hold the output folder and yield the planned Run. Its manifest is brought up to date however the block ends."""
    if not all(side in SIDES for side in options.size):
        raise SettingsError(f"a GEI's sides must be from {SIDES[0]} to {SIDES[-1]} pixels, not {options.size}")
    if options.silhouettes not in (None, "png", "opengait"):
        raise SettingsError(f"silhouettes are written as png or opengait, not {options.silhouettes}")
    pattern = None if layout is None else Layout(layout)
    paths = [os.fspath(path) for path in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]
    found = gather(paths, Path(output), settings)
    if not Path(output, STATE_FOLDER).exists():
        settle_root(paths, found, Path(output), None)  # to refuse before anything is written
    with open_ledger(Path(output)) as ledger:
        ledger.check_index([MANIFEST, CONTACT_SHEET])
        root = settle_root(paths, found, ledger.folder, ledger.root)
        if any(isinstance(item, Input) for item in found.values()):
            ledger.set_root(root)
        run = Run(ledger, root, list(plan(found, root, ledger, pattern, options, settings)), options, settings)
        if not (ledger.folder / MANIFEST).exists():
            run.write_index()  # from now on the folder is read through it, even if this run is killed
        try:
            yield run
        except BaseException:
            with suppress(OutputError, OSError):
                run.write_index()
            raise
        run.write_index()


class Run:
    """The jobs of one call. `stale` are those that need work, by position, and `gone` the keys of vanished inputs."""

    def __init__(self, ledger: Ledger, root: str, jobs: list[Job], options: Options, settings: Settings) -> None:
        self.ledger, self.root, self.jobs, self.options, self.settings = ledger, root, jobs, options, settings
        self.stale = {n: job.item for n, job in enumerate(jobs) if isinstance(job.item, Input) and self._is_stale(job)}
        absent = ledger.entries.keys() - {job.key for job in jobs}
        self.gone = sorted(key for key in absent if not os.path.lexists(Path(root, key)))
        for key in [key for key in self.gone if not ledger.entries[key].files]:
            ledger.forget(key)
        self.gone = [key for key in self.gone if key in ledger.entries]

    def _is_stale(self, job: Job) -> bool:
        entry = self.ledger.entries.get(job.key)
        return not (entry and (entry.recipe, entry.place) == (job.recipe, job.place) and self.ledger.is_intact(entry))

    def results(
        self, progress: Progress = no_progress, scheduler: str | None = None, prune: bool = False
    ) -> Generator[Converted, None, None]:
        """Do the work, saving each input's files as it ends, and report every input in order."""
        for key in self.gone if prune else ():
            self.ledger.forget(key)
        with progress(len(self.stale), "inputs") as advance, closing(self._work(advance, scheduler)) as ended:
            saved = in_order(self.stale, ((n, self._save(self.jobs[n], result)) for n, result in ended))
            for number, job in enumerate(self.jobs):
                if isinstance(job.item, Unreadable):
                    entry = self._fail(job, job.item.reason)
                else:
                    entry = next(saved) if number in self.stale else self.ledger.entries[job.key]
                unchanged = number not in self.stale and not entry.failed
                yield Converted(job.item.source, entry.walks, entry.reason, entry.failed, entry.warnings, unchanged)

    def _work(self, advance: Advance, scheduler: str | None) -> Generator[tuple[int, Any], None, None]:
        tasks = {}
        for number, item in self.stale.items():
            anywhere, place = replace(item, path=item.path.absolute()), self.jobs[number].place
            assert place
            tasks[number] = partial(export, anywhere, place, self.options, self.settings, self.ledger.staging)
        if scheduler is None:
            return run_locally(tasks, self.stale, self.settings, None if advance is stand_still else advance)
        from gaitpipe.runner.cluster import run_on_cluster

        return run_on_cluster(tasks, scheduler, self.settings, advance)

    def _save(self, job: Job, result: Exported | Lost) -> Entry:
        if isinstance(result, Lost):
            result = Exported(reason=result.reason, failed=True)
        recipe = "" if result.failed else job.recipe
        entry = Entry(recipe, job.place, result.walks, result.reason, result.failed, result.warnings)
        try:
            return self.ledger.install(job.key, entry, result.files)
        except Blocked as error:
            return self._fail(job, str(error), outdated=True)

    def _fail(self, job: Job, reason: str, outdated: bool = False) -> Entry:
        """Record an input that could not be tried or saved. Its files from earlier runs are kept."""
        failure = Entry("", job.place, reason=reason, failed=True)
        earlier = self.ledger.entries.get(job.key, Entry())
        if outdated or not earlier.files:
            self.ledger.record(job.key, replace(failure, files=earlier.files, former=earlier.former))
        return failure

    def write_index(self) -> None:
        """Write the manifest and the contact sheet, which cover the inputs of earlier runs too."""
        ledger = self.ledger
        entries = sorted(ledger.entries.items())
        draft = ledger.staging / MANIFEST
        with csv_writer(draft, COLUMNS) as write:
            for key, entry in entries:
                for row in _rows(entry):
                    write(row | {"source": key, "root": self.root, "warnings": "; ".join(entry.warnings)})
        files = [stage(ledger.staging, MANIFEST, draft.read_bytes())]
        if walks := [walk for _, entry in entries for walk in entry.walks]:
            files.append(stage(ledger.staging, CONTACT_SHEET, contact_sheet(ledger.folder, walks)))
        ledger.install_index(files)


def _rows(entry: Entry) -> Iterator[dict[str, Any]]:
    labels = asdict(entry.place) if entry.place else {}
    for number, walk in enumerate(entry.walks, 1):
        for image in walk.images:
            yield labels | asdict(walk) | asdict(image) | {"status": "walk", "walk": number}
    if entry.reason:
        yield labels | {"status": "error" if entry.failed else "no_walk", "reason": entry.reason}
