"""Why a silhouette is left out of a GEI, and what a user can do when that leaves no walk."""

from enum import StrEnum


class Flaw(StrEnum):
    """What is wrong with one silhouette."""

    AT_SIDE = "cut by the side of the picture"
    FEET_OUT = "feet out of view"
    HEAD_OUT = "head out of view"
    TOO_SMALL = "too far away"
    NOT_UPRIGHT = "not the shape of one upright person"
    MERGED = "merged with another walker"
    HIDDEN = "partly hidden"
    CAMERA_MOVES = "the camera is moving"
    CROWD = "more than 64 walkers are in view"


class Hint(StrEnum):
    """What is wrong with the whole scene."""

    CAMERA_MOVES = "the camera is moving"
    LEARNING = "learning the background"


ADVICE: dict[str, str] = {
    Flaw.AT_SIDE: "the walker was cut by the side of the picture; film more of the path",
    Flaw.FEET_OUT: "the walker's feet were out of view; step back or aim the camera lower",
    Flaw.HEAD_OUT: "the walker's head was out of view; step back or aim the camera higher",
    Flaw.TOO_SMALL: "the walker was too small; move closer, or pick their path with --region",
    Flaw.NOT_UPRIGHT: "what moved was not the shape of one upright person; film people apart from each other",
    Flaw.MERGED: "the walker was merged with another; film people apart from each other",
    Flaw.HIDDEN: "the walker was partly hidden, or hard to tell from the background; film against a plainer one",
    Flaw.CAMERA_MOVES: "the camera was moving or following the walker; hold it still and let them cross the picture",
    Flaw.CROWD: "more than 64 walkers were in view, which is the limit; pick a part of the picture with --region",
}

AT_SIDE, FEET_OUT, HEAD_OUT, TOO_SMALL, NOT_UPRIGHT, MERGED, HIDDEN, CAMERA_MOVES, CROWD = Flaw
