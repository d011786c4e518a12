"""Moved to `doubts`."""

from gaitpipe.matching.doubts import two_people as two_people
