"""The public `Gallery`: the stored people, and the calls on them that read or write other files."""

from contextlib import closing
from pathlib import Path
from typing import Any

from gaitpipe.gallery import store
from gaitpipe.gallery.walks import EnrolledWalk


class Gallery(store.Gallery):
    """One SQLite file of enrolled people, which is made by the first enrolment.

    Each call is one transaction, so threads and processes can share a gallery and there is nothing to close.
    A `model` is used in place of the gallery's own, and replaces it at the next enrolment.
    """

    def enroll(self, name: str, *inputs: Any, **options: Any) -> list[EnrolledWalk]:
        """Enrol the walks in `inputs`, or in lists of them, as one person. The options are `gaitpipe.enroll`'s."""
        from gaitpipe.api.enroll import enroll

        return enroll(name, inputs, self, **options)

    def export(self, folder: store.Location) -> int:
        """Write every walk in FOLDER/<person>/, as a GEI image and a record, and return how many there are."""
        from gaitpipe.api.export import export
        from gaitpipe.api.reading import as_path

        with closing(self.every_walk()) as walks:
            return export(walks, Path(as_path(folder, "folder")))
