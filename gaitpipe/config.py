"""Every setting, with its unit and default. `configs/default.toml` documents them for users."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from gaitpipe.errors import SettingsError

Kind = Literal["footage", "silhouettes", "gei"]
Positive = Annotated[float, Meta(gt=0, le=1e6)]
Count = Annotated[int, Meta(ge=1)]


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    """A table of the settings file."""


class InputSettings(Section, frozen=True):
    kind: Kind | None = None  # what images are; unset, the plain cases are recognised
    fps: Positive = 25.0  # frames a second of an image folder
    start_seconds: Annotated[float, Meta(ge=0)] = 0.0
    end_seconds: Positive | None = None
    region_xywh: tuple[int, int, int, int] | None = None  # pixels of the upright frame
    working_pixels: Annotated[int, Meta(ge=160, le=8192)] = 960  # a longer side is divided by a whole number to fit
    most_fps: Annotated[float, Meta(ge=10)] = 40.0  # faster footage is thinned evenly to this rate or less


class BackgroundSettings(Section, frozen=True):
    look_ahead_seconds: Annotated[float, Meta(ge=0, le=30)] = 4.0  # of a file, read to learn the empty scene


class TrackingSettings(Section, frozen=True):
    least_height_pixels: Annotated[int, Meta(ge=16)] = 32  # at working size; smaller figures give no GEI


class CycleSettings(Section, frozen=True):
    shortest_stride_seconds: Positive = 0.45
    longest_stride_seconds: Positive = 2.4


class MatchingSettings(Section, frozen=True):
    neighbors: Count = 1  # enrolled walks that vote
    top: Count = 5  # candidates reported
    false_match_rate: Annotated[float, Meta(gt=0, lt=1)] = 0.01  # share of strangers' walks that are given a name


class BatchSettings(Section, frozen=True):
    jobs: Annotated[int, Meta(ge=0)] = 0  # worker processes; 0 is one a core
    stall_seconds: Positive = 60.0  # an input that gives no frame for this long is abandoned


class LiveSettings(Section, frozen=True):
    stall_seconds: Positive = 5.0  # a camera that gives no frame for this long is reconnected


class Settings(Section, frozen=True):
    input: InputSettings = InputSettings()
    background: BackgroundSettings = BackgroundSettings()
    tracking: TrackingSettings = TrackingSettings()
    cycles: CycleSettings = CycleSettings()
    matching: MatchingSettings = MatchingSettings()
    batch: BatchSettings = BatchSettings()
    live: LiveSettings = LiveSettings()


DEFAULTS = Settings()


def validated(tables: dict[str, Any]) -> Settings:
    try:
        return msgspec.convert(tables, Settings)
    except msgspec.ValidationError as error:
        raise SettingsError(str(error)) from None


def changed(settings: Settings, section: str, **values: Any) -> Settings:
    """A copy of `settings` with new values in one section, checked as those of a file are."""
    tables = msgspec.to_builtins(settings)
    return validated(tables | {section: tables.get(section, {}) | values})


def load_settings(path: str | os.PathLike[str]) -> Settings:
    """Read a TOML file. What it leaves out keeps its default."""
    import tomllib

    try:
        return validated(tomllib.loads(Path(path).read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise SettingsError(f"cannot read the settings file {path}: {error.strerror}") from None
    except (ValueError, SettingsError) as error:
        raise SettingsError(f"{path}: {error}") from None
