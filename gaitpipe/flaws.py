"""Why a silhouette is left out of a GEI, why there is no walk, and what a user can do about it."""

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


class Reason(StrEnum):
    """Why there was no walk, and after the semicolon what to try."""

    AT_SIDE = "the walker was cut by the side of the picture; film more of the path"
    FEET_OUT = "the walker's feet were out of view; step back or aim the camera lower"
    HEAD_OUT = "the walker's head was out of view; step back or aim the camera higher"
    TOO_SMALL = "the walker was too small; move closer, or pick their path with --region"
    NOT_UPRIGHT = "what moved was not the shape of one upright person; film people apart from each other"
    MERGED = "the walker was merged with another; film people apart from each other"
    HIDDEN = "the walker was partly hidden, or hard to tell from the background; film against a plainer one"
    CAMERA_MOVES = "the camera was moving or following the walker; hold it still and let them cross the picture"
    CROWD = "more than 64 walkers were in view, which is the limit; pick a part of the picture with --region"

    LEGS_HIDDEN = "legs hidden, by something in front or by a background of their colour; film from head to foot"
    BROKEN = "the walker's outline was broken, or joined to other things; film against a plain, still background"
    NOT_A_PERSON = "what moved was not a person; film someone walking, whole and against a background unlike them"
    NOT_WALKING = "someone was seen who was not walking; film at least three steady steps"
    ON_THE_SPOT = "someone moved on the spot, or the camera followed them; let them walk across a still picture"
    NO_RHYTHM = (
        "something moved without the rhythm of walking; film someone walking steadily, against a plain background"
    )
    TOO_BRIEF = "no whole stride was in clear view; film at least three steps"
    SIDEWAYS = "the walker lies sideways or upside down in the picture; turn the video upright and save it again"
    FEW_FRAMES = "too few frames a second to follow the legs; record at 10 or more"
    NOBODY = (
        "nobody was seen moving; film someone walking across the picture, whole and against a background unlike them"
    )
    OUTSIDE_REGION = "nobody was seen whole within --region; widen or move it to hold their path from head to foot"
    NOT_A_GEI = "the image is not the GEI of one whole, walking person; convert the footage again"


ADVICE: dict[str, Reason] = {flaw: Reason[flaw.name] for flaw in Flaw}
