"""`gaitpipe download`, against a server on this computer and with small stand-ins for the two files."""

import hashlib
import os
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from importlib import import_module

import pytest

from gaitpipe.cli import main
from gaitpipe.config import DEFAULTS, changed
from gaitpipe.errors import NetworkError, OutputError
from gaitpipe.stages.segmentation.person import weights

fetching = import_module("gaitpipe.api.download")
CONTENTS = {file.name: file.name.encode() * 100 for file in weights.FILES}
STAND_INS = [
    weights.WeightsFile(name, len(content), hashlib.sha256(content).hexdigest(), 7)
    for name, content in CONTENTS.items()
]


@pytest.fixture(autouse=True)
def publisher(tmp_path, monkeypatch):
    """The folder that is served in the publisher's place, and the paths that were asked for."""
    folder, asked = tmp_path / "served", []
    folder.mkdir()
    for name, content in CONTENTS.items():
        (folder / name).write_bytes(content)

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

        def log_error(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(fetching, "PUBLISHER", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setattr(fetching, "FILES", STAND_INS)
        monkeypatch.setattr(os, "environ", os.environ.copy() | {"no_proxy": "127.0.0.1"})
        monkeypatch.setitem(os.environ, weights.FOLDER_VARIABLE, str(tmp_path / "kept"))
        yield folder, asked, server
        server.shutdown()


def held(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*")}


def test_only_what_is_missing_or_damaged_is_fetched(publisher):
    _, asked, _ = publisher
    folder = fetching.download()
    assert held(folder) == CONTENTS and asked == [f"/{name}?generation=7" for name in CONTENTS]
    assert fetching.download() == folder and len(asked) == 2
    (folder / STAND_INS[1].name).write_bytes(bytes(STAND_INS[1].size))
    assert held(fetching.download()) == CONTENTS and len(asked) == 3


@pytest.mark.parametrize(
    ("fault", "message"), [("altered", "not the file"), ("absent", "answered 404"), ("down", "connection failed")]
)
def test_a_failed_download_keeps_nothing_and_says_why(publisher, tmp_path, fault, message):
    served, _, server = publisher
    if fault == "altered":
        (served / STAND_INS[0].name).write_text("<html>Sign in to the guest network</html>")
    elif fault == "absent":
        (served / STAND_INS[0].name).unlink()
    else:
        server.shutdown()
        server.server_close()
    with pytest.raises(NetworkError, match=f"{message}.*--from"):
        fetching.download()
    assert held(tmp_path / "kept") == {}


@pytest.mark.parametrize("form", ["wheel", "folder", "folder with the wheel"])
def test_a_local_source_uses_no_server(publisher, tmp_path, form):
    served, asked, _ = publisher
    (tmp_path / "wheels").mkdir()
    with zipfile.ZipFile(tmp_path / "wheels" / "mediapipe-0.10.21-any.whl", "w") as wheel:
        for name, content in CONTENTS.items():
            wheel.writestr(f"other/{name}", content[::-1])
            wheel.writestr(f"mediapipe/modules/{name}", content)
    source = {"wheel": wheel.filename, "folder": served, "folder with the wheel": tmp_path / "wheels"}[form]
    settings = changed(DEFAULTS, "segmentation", network_folder=str(tmp_path / "chosen"))
    assert fetching.download(source, settings=settings) == tmp_path / "chosen"
    assert held(tmp_path / "chosen") == CONTENTS and not asked


def test_a_wrong_source_or_target_is_named(publisher, tmp_path):
    served, _, _ = publisher
    (served / STAND_INS[0].name).write_bytes(b"another version")
    for source, message in (
        (served, "does not hold pose_landmark_full"),
        (served / STAND_INS[1].name, "neither a folder nor a whole wheel"),
        (tmp_path / "absent.whl", "cannot read .*absent.whl"),
    ):
        with pytest.raises(NetworkError, match=message):
            fetching.download(source)
    (served / STAND_INS[0].name).write_bytes(CONTENTS[STAND_INS[0].name])
    with pytest.raises(OutputError, match="cannot write"):
        fetching.download(served, settings=changed(DEFAULTS, "segmentation", network_folder=f"{__file__}/below"))


def test_the_command_says_where_the_files_are(tmp_path, capsys):
    with pytest.raises(SystemExit) as ended:
        main(["download", "--network-folder", str(tmp_path / "chosen")])
    printed = capsys.readouterr().out
    assert ended.value.code == 0 and held(tmp_path / "chosen") == CONTENTS
    assert str(tmp_path / "chosen") in printed and "segmentation.network_folder" in printed
