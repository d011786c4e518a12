"""The pipeline's chain on a live source, named from a gallery that may change at any time."""

from collections.abc import Generator, Iterable, Sequence
from contextlib import closing

from msgspec.structs import replace

from gaitpipe.config import MatchingSettings, Settings
from gaitpipe.errors import GaitpipeError
from gaitpipe.gallery.store import Gallery
from gaitpipe.matching.matcher import Matcher
from gaitpipe.matching.naming import match
from gaitpipe.models.model import Model
from gaitpipe.pipeline import process
from gaitpipe.records import Frame, Match, Walk


class GalleryWatch:
    """A gallery's latest matcher. While the file cannot be read it names nobody, and `problem` says why."""

    def __init__(self, gallery: Gallery) -> None:
        self.gallery = gallery
        self.problem: str | None = None
        model = Model.builtin()
        self._nobody = Matcher(model, [], [], model.embed_walks([]))
        self.matcher = self._nobody

    def refresh(self) -> Matcher:
        try:
            self.matcher, self.problem = self.gallery.matcher(), None
        except GaitpipeError as error:
            self.matcher, self.problem = self._nobody, str(error)
        return self.matcher

    def match(self, walk: Walk, settings: MatchingSettings) -> Match:
        return self.match_together([walk], settings)[0]

    def match_together(self, walks: Sequence[Walk], settings: MatchingSettings) -> list[Match]:
        answers = self.refresh().match_together(walks, settings)
        return [replace(answer, reason=self.problem or answer.reason) for answer in answers]


def named_frames(run: Iterable[Frame], source: str, gallery: GalleryWatch, settings: Settings) -> Generator[Frame]:
    """Pass one run through the chain. Its finished walks get the answers that `identify` would give them."""
    with closing(process(run, settings, live=True)) as frames:
        for frame in match(frames, gallery, settings.matching):
            if frame.matches:
                frame = replace(frame, matches=tuple(replace(answer, source=source) for answer in frame.matches))
            yield frame
