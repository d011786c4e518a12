"""What may be a person's name, when two names are one, and where a path gives a name away."""

import os
import re
import unicodedata

from gaitpipe.errors import GalleryError

MAX_NAME_CHARACTERS = 200
NO_NAME = "unknown"
REDACTED = "…"
_WORD = re.compile(r"[^\s/\\.,_-]+")
_BLANK_LETTERS = "\u115f\u1160\u2800\u3164\uffa0"  # Hangul fillers and the empty Braille cell


def spelling(name: str) -> str:
    """The name as it is stored: trimmed, and with its accents composed so that every keyboard spells it alike."""
    if not isinstance(name, str):
        raise GalleryError(f"a name is text, and {name!r} is not")
    if any(character == "\0" or unicodedata.category(character) == "Cs" for character in name):
        raise GalleryError(f"the name {name!a} holds bytes that are not text")
    return unicodedata.normalize("NFC", name.strip())


def checked_name(name: str) -> str:
    """The spelling of a name that someone may be given."""
    if len(name := spelling(name)) > MAX_NAME_CHARACTERS:
        raise GalleryError(f"a name has at most {MAX_NAME_CHARACTERS} characters, and {name[:20]}... has {len(name):,}")
    if not name:
        raise GalleryError("a name cannot be empty")
    if all(unicodedata.category(character)[0] in "MZ" for character in name_key(name)):
        raise GalleryError(f"the name {name!a} has no character that can be seen")
    if name_key(name) == NO_NAME:
        raise GalleryError(f'"{NO_NAME}" is the answer for a stranger, so it cannot be a name; choose another')
    return name


def name_key(name: str) -> str:
    """Equal for two names that differ only in letter case, or in what cannot be seen."""
    if not (name.isascii() and name.isprintable()):
        name = "".join(c for c in name if c.isspace() or not _is_invisible(c))
    return unicodedata.normalize("NFC", " ".join(name.casefold().split()))


def same_name(one: str, other: str) -> bool:
    return name_key(one) == name_key(other)


def _is_invisible(character: str) -> bool:
    return character in _BLANK_LETTERS or unicodedata.category(character) in ("Cc", "Cf")


def name_words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name) or [name]


def redacted(text: str, name: str) -> str:
    """`text` without the name, in any case and with any separators: "Ada_Lind2.mp4" but not "canada.mp4"."""
    pattern = r"[\W_]*".join(map(re.escape, name_words(name)))
    composed = unicodedata.normalize("NFC", text)

    def replacement(found: re.Match[str]) -> str:
        before, after = composed[: found.start()][-1:], composed[found.end() :][:1]
        return found[0] if _run_on(before, found[0][0]) or _run_on(found[0][-1], after) else REDACTED

    result = re.sub(pattern, replacement, composed, flags=re.IGNORECASE)
    return text if result == composed else result


def without_parts(path: str, name: str, but: str) -> str:
    """`path` without any word that holds a word of the name, with or without accents. Words of `but` are spared.

    For "Zoë Lind" that is "zoeside" and "Lindberg". Initials and numbers are too common to tell of anyone.
    """
    parts = {part for part in map(_plain, _WORD.findall(name)) if len(part.encode()) > 1 and not part.isdigit()}
    parts -= set(map(_plain, _WORD.findall(but)))
    stem, suffix = os.path.splitext(path)  # noqa: PTH122
    return _WORD.sub(lambda word: REDACTED if any(p in _plain(word[0]) for p in parts) else word[0], stem) + suffix


def _plain(word: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", word.casefold())))


def _run_on(left: str, right: str) -> bool:
    """Whether two neighbouring characters are of one word or number. A capital after a small letter starts a word."""
    cased = left.islower() or left.isupper()
    return (cased and right.islower()) or (left.isupper() and right.isupper()) or (left.isdigit() and right.isdigit())
