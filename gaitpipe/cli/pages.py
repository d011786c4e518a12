"""What the commands that serve a page share."""

import os
import sys
import threading
from typing import Annotated

import typer

from gaitpipe.cli.output import say

Port = Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="The page's port; 0 is any free one.")]
OpenPage = Annotated[bool, typer.Option("--open/--no-open", help="Open the page in a browser.")]


def announce(url: str, open_page: bool) -> None:
    """No browser is opened where there is no desktop, since a text browser would take over the terminal."""
    import webbrowser

    say(f"The page is at {url}")
    say("Keep that address private. Ctrl-C stops.")
    if open_page and (sys.platform != "linux" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"}):
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
