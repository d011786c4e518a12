"""Fetching the person network. No other call uses the internet."""

import os
import tempfile
import zipfile
import zlib
from itertools import chain
from pathlib import Path

from gaitpipe.api.reading import SettingsLike, as_path, as_settings, public_call
from gaitpipe.config import DEFAULTS
from gaitpipe.errors import NetworkError
from gaitpipe.files import written_whole
from gaitpipe.progress import Progress, no_progress
from gaitpipe.stages.segmentation.person.weights import FILES, WeightsFile, network_folder

PUBLISHER = "https://storage.googleapis.com/mediapipe-assets/"
WHEEL = "mediapipe 0.10.21"


@public_call
def download(
    source: str | os.PathLike[str] | None = None, *, settings: SettingsLike = DEFAULTS, progress: Progress = no_progress
) -> Path:
    """Put the person network's two files in the folder that the settings name, and return that folder.

    They come from their publisher, or from `source`: a folder that holds them, or the publisher's wheel. Each is
    checked by its hash, and one that is there already is left alone.
    """
    folder = network_folder(as_settings(settings))
    missing = [file for file in FILES if file.read(folder) is None]
    with progress(len(missing), "files") as advance:
        for file in missing:
            content = _fetched(file) if source is None else _copied(file, Path(as_path(source, "source")))
            with written_whole(folder / file.name) as partial:
                partial.write_bytes(content)
            advance(1)
    return folder


def _fetched(file: WeightsFile) -> bytes:
    import pooch

    url = f"{PUBLISHER}{file.name}?generation={file.generation}"
    advice = f"try again, or give --from the wheel of {WHEEL}"
    pooch.get_logger().setLevel("WARNING")
    with tempfile.TemporaryDirectory() as scratch:
        try:
            return Path(pooch.retrieve(url, f"sha256:{file.sha256}", file.name, scratch)).read_bytes()
        except OSError as error:
            status = getattr(getattr(error, "response", None), "status_code", None)
            problem = f"the server answered {status}" if status else "the connection failed"
            raise NetworkError(f"cannot fetch {url}: {problem}; {advice}") from error
        except ValueError:
            raise NetworkError(f"what came from {url} is not the file that was expected; {advice}") from None


def _copied(file: WeightsFile, source: Path) -> bytes:
    """The file from anywhere within a folder or a wheel."""
    try:
        if source.is_dir():
            loose = (file.read(path.parent) for path in source.rglob(file.name))
            packed = (_unpacked(file, wheel) for wheel in source.glob("mediapipe-*.whl"))
            content = next(filter(None, chain(loose, packed)), None)
        else:
            content = _unpacked(file, source)
    except OSError as error:
        raise NetworkError(f"cannot read {source}: {error.strerror or error}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        raise NetworkError(f"{source} is neither a folder nor a whole wheel; give that of {WHEEL}") from None
    if content is None:
        raise NetworkError(f"{source} does not hold {file.name} as the wheel of {WHEEL} has it")
    return content


def _unpacked(file: WeightsFile, path: Path) -> bytes | None:
    with zipfile.ZipFile(path) as wheel:
        named = [one for one in wheel.infolist() if one.filename.rpartition("/")[2] == file.name]
        return next(filter(file.matches, (wheel.read(one) for one in named if one.file_size == file.size)), None)
