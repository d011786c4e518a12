"""Every setting, with its unit and default. `configs/default.toml` documents them for users."""

import os
import reprlib
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_type_hints

import msgspec
from msgspec import Meta, Struct

from gaitpipe.errors import SettingsError

Kind = Literal["footage", "silhouettes", "gei"]
SegmenterName = Literal["auto", "background", "person"]
SegmenterChoice = Annotated[
    str,
    Meta(pattern=r"^(auto|background|person|[\w.]+:[\w.]+)$", examples=[*get_args(SegmenterName), "MODULE:FUNCTION"]),
]
Method = Literal["default", "dlda"]
Protocol = Literal["joint", "disjoint", "side-gallery", "leave-one-out"]
EvaluationMethod = Literal["raw", "pca-lda", "dlda", "default", "builtin"]
Rate = Annotated[float, Meta(gt=0, lt=1)]
Positive = Annotated[float, Meta(gt=0, le=1e6)]
Count = Annotated[int, Meta(ge=1, le=1_000_000)]
Offset = Annotated[int, Meta(ge=0, le=8191)]
Extent = Annotated[int, Meta(ge=1, le=8192)]
Stride = Annotated[float, Meta(ge=0.1, le=20)]


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    """A table of the settings file."""


class InputSettings(Section, frozen=True):
    kind: Kind | None = None  # what images are; unset, the plain cases are recognised
    fps: Annotated[float, Meta(ge=1, le=1e4)] = 25.0  # frames a second of an image folder
    start_seconds: Annotated[float, Meta(ge=0, le=1e9)] = 0.0
    end_seconds: Annotated[float, Meta(gt=0, le=1e9)] | None = None
    region_xywh: tuple[Offset, Offset, Extent, Extent] | None = None  # pixels of the upright frame
    working_pixels: Annotated[int, Meta(ge=160, le=8192)] = 960  # a longer side is divided by a whole number to fit
    most_fps: Annotated[float, Meta(ge=10, le=1e6)] = 40.0  # faster footage is thinned evenly to this rate or less
    skip_frames: bool = True  # leave out frames of a video that gait does not need
    max_jump_seconds: Annotated[float, Meta(ge=0, le=60)] = 1.05  # of an empty scene, left undecoded

    def __post_init__(self) -> None:
        if self.end_seconds is not None and self.end_seconds <= self.start_seconds:
            raise SettingsError(
                f"end_seconds = {self.end_seconds:g} is not after start_seconds = {self.start_seconds:g}"
            )


class SegmentationSettings(Section, frozen=True):
    segmenter: SegmenterChoice = "auto"
    network_folder: str | None = None  # where the person network's files are; unset, in the user's cache


class BackgroundSettings(Section, frozen=True):
    look_ahead_seconds: Annotated[float, Meta(ge=0, le=30)] = 4.0  # of a file, read to learn the empty scene


class TrackingSettings(Section, frozen=True):
    least_height_pixels: Annotated[int, Meta(ge=16, le=8192)] = 32  # at working size; smaller figures give no GEI


class CycleSettings(Section, frozen=True):
    shortest_stride_seconds: Stride = 0.3
    longest_stride_seconds: Stride = 12.0

    def __post_init__(self) -> None:
        if self.longest_stride_seconds <= self.shortest_stride_seconds:
            raise SettingsError("longest_stride_seconds must be above shortest_stride_seconds")


class MatchingSettings(Section, frozen=True):
    neighbors: Count = 1  # enrolled walks that vote
    top: Count = 5  # candidates reported
    false_match_rate: Rate = 0.01  # share of strangers' walks that are given a name
    closed_set: bool = False  # every walker is known to be enrolled, so the best candidate is named


class BatchSettings(Section, frozen=True):
    jobs: Annotated[int, Meta(ge=0, le=1024)] = 0  # worker processes; 0 is one a core
    stall_seconds: Positive = 60.0  # an input that gives no frame for this long is abandoned


class LiveSettings(Section, frozen=True):
    stall_seconds: Positive = 5.0  # a camera that gives no frame for this long is reconnected
    trusted_certificate: str | None = None  # a PEM file with a camera's own certificate, or its issuer's


class EvaluationSettings(Section, frozen=True):
    protocol: Protocol | None = None  # unset, disjoint for OU-MVLP or a partition, and otherwise leave-one-out
    methods: tuple[EvaluationMethod, ...] = ()  # none: the built-in model, and in the paper's protocols its DLDA too
    train_people: Annotated[int, Meta(ge=0)] | None = None  # the first so many; unset, the paper's share
    mirror: bool = False  # train on mirrored copies too
    false_match_rates: tuple[Rate, ...] = (0.01, 0.001)  # at which true-match rates are given


class Settings(Section, frozen=True):
    input: InputSettings = InputSettings()
    segmentation: SegmentationSettings = SegmentationSettings()
    background: BackgroundSettings = BackgroundSettings()
    tracking: TrackingSettings = TrackingSettings()
    cycles: CycleSettings = CycleSettings()
    matching: MatchingSettings = MatchingSettings()
    batch: BatchSettings = BatchSettings()
    live: LiveSettings = LiveSettings()
    evaluation: EvaluationSettings = EvaluationSettings()


DEFAULTS = Settings()
MAX_FILE_CHARACTERS = 100_000
THREAD_COUNTS = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
"""The environment variables that size the thread pools of the algebra libraries."""


def validated(tables: dict[str, Any]) -> Settings:
    """Check each value by itself, so that an error can name it."""
    sections = get_type_hints(Settings)
    for name, table in tables.items():
        if name not in sections:
            raise SettingsError(f"there is no setting {name}; the tables are {', '.join(sections)}")
        if not isinstance(table, dict):
            raise SettingsError(f"{name} = {reprlib.repr(table)}: expected a table")
        kinds = get_type_hints(sections[name], include_extras=True)
        for key, value in table.items():
            if key not in kinds:
                raise SettingsError(f"there is no setting {name}.{key}; [{name}] has {', '.join(kinds)}")
            try:
                msgspec.convert(value, kinds[key])
            except msgspec.ValidationError as error:
                choices = _choices(kinds[key])
                problem = f"expected one of {', '.join(choices)}" if choices else error
                raise SettingsError(f"{name}.{key} = {reprlib.repr(value)}: {problem}") from None
    return msgspec.convert(tables, Settings)


def _choices(kind: Any) -> list[str]:
    """The words that a type names, in its literals or as the examples of a pattern."""
    if isinstance(kind, Meta):
        return kind.examples or []
    return [kind] if isinstance(kind, str) else [choice for part in get_args(kind) for choice in _choices(part)]


def changed(settings: Settings, section: str, **values: Any) -> Settings:
    """A copy of `settings` with new values in one section, checked as those of a file are."""
    tables = msgspec.to_builtins(settings)
    return validated(tables | {section: tables.get(section, {}) | values})


def load_settings(path: str | os.PathLike[str]) -> Settings:
    """Read a TOML file. What it leaves out keeps its default."""
    import tomllib

    if not isinstance(path, str | os.PathLike):
        raise SettingsError(f"the settings file must be a path, not {reprlib.repr(path)}")
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_CHARACTERS + 1)
        if len(text) > MAX_FILE_CHARACTERS:
            raise SettingsError(f"a settings file has at most {MAX_FILE_CHARACTERS:,} characters")
        return validated(tomllib.loads(text))
    except OSError as error:
        raise SettingsError(f"cannot read the settings file {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"{path} is not TOML in UTF-8: {error}") from None
    except SettingsError as error:
        raise SettingsError(f"{path}: {error}") from None
