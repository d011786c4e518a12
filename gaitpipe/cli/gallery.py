"""`gaitpipe gallery` and its subcommands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gaitpipe.cli.options import DEFAULT_GALLERY, GalleryFile, shared_flags
from gaitpipe.cli.output import Output, counted, progress
from gaitpipe.progress import Notice

if TYPE_CHECKING:
    from gaitpipe.api.gallery import Gallery

BUILTIN = "builtin"

command = typer.Typer(help="List, correct, remove or export the enrolled, or change their model.", no_args_is_help=True)


def opened(path: Path) -> "Gallery":
    from gaitpipe.api.gallery import Gallery

    gallery = Gallery(path)
    gallery.must_exist()
    return gallery


@command.command("list")
@shared_flags()
def list_people(
    output: Output,
    gallery: GalleryFile = DEFAULT_GALLERY,
    walks: Annotated[bool, typer.Option("--walks", help="A line for each walk, with its id and source.")] = False,
) -> None:
    """Show who is enrolled."""
    people = (store := opened(gallery)).people()
    for walk in store.walks() if walks else ():
        note = f"{walk.person} (walk {walk.id}, enrolled {walk.enrolled[:10]})"
        output.walk(walk.source, walk, note, person=walk.person, walk_id=walk.id, enrolled=walk.enrolled)
    width = min(30, max(map(len, people), default=0))
    for name, ids in () if walks else people.items():
        output.line(
            {"person": name, "walks": len(ids), "walk_ids": ids}, f"{name:{width}}  {counted(len(ids), 'walk')}"
        )
    totals = f"{counted(len(people), 'person', 'people')} and {counted(sum(map(len, people.values())), 'walk')}"
    output.text(
        f"{gallery} holds {totals}, and uses {'the built-in' if store.follows_builtin_model else 'its own'} model."
    )


@command.command()
@shared_flags()
def remove(
    output: Output,
    name: Annotated[str, typer.Argument(metavar="NAME")],
    walk: Annotated[int | None, typer.Option("--walk", metavar="ID", help="Only this walk of theirs.")] = None,
    gallery: GalleryFile = DEFAULT_GALLERY,
) -> None:
    """Erase a person, or one of their walks, from the file."""
    notices: list[Notice] = []
    count = opened(gallery).remove(name, walk, on_notice=notices.append)
    record = {"status": "removed", "person": name, "walks": count, "model_dropped": bool(notices)}
    output.line(record, f"Erased {counted(count, 'walk')} of {name}.")
    for notice in notices:
        output.notice(notice)


@command.command()
@shared_flags()
def rename(
    output: Output,
    old: Annotated[str, typer.Argument(metavar="OLD")],
    new: Annotated[str, typer.Argument(metavar="NEW")],
    gallery: GalleryFile = DEFAULT_GALLERY,
) -> None:
    """Change a person's name."""
    opened(gallery).rename(old, new)
    output.line({"status": "renamed", "person": new, "was": old}, f"Renamed {old} to {new}.")


@command.command()
@shared_flags()
def merge(
    output: Output,
    name: Annotated[str, typer.Argument(metavar="FROM", help="The name that goes.")],
    into: Annotated[str, typer.Argument(metavar="INTO", help="The name that stays.")],
    gallery: GalleryFile = DEFAULT_GALLERY,
) -> None:
    """Make one person of someone who is enrolled under two names."""
    count = opened(gallery).merge(name, into)
    record = {"status": "merged", "person": into, "was": name, "walks": count}
    output.line(record, f"Moved {counted(count, 'walk')} from {name} to {into}.")


@command.command()
@shared_flags()
def move(
    output: Output,
    walk_id: Annotated[int, typer.Argument(metavar="WALK_ID", help="As `gallery list --walks` shows it.")],
    name: Annotated[str, typer.Argument(metavar="NAME", help="Whose walk it is. They need not be enrolled yet.")],
    gallery: GalleryFile = DEFAULT_GALLERY,
) -> None:
    """Give a mislabelled walk to the right person."""
    was, now = opened(gallery).move(walk_id, name)
    record = {"status": "moved", "person": now, "was": was, "walk_id": walk_id}
    output.line(
        record, f"Walk {walk_id} is {now}'s already." if was == now else f"Moved walk {walk_id} from {was} to {now}."
    )


@command.command()
@shared_flags()
def export(
    output: Output,
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A new or empty folder.")],
    gallery: GalleryFile = DEFAULT_GALLERY,
) -> None:
    """Write every walk as FOLDER/<person>/walk<id>.png, in a folder that every command can read."""
    count = opened(gallery).export(folder)
    record = {"status": "exported", "folder": str(folder), "walks": count}
    output.line(record, f"Wrote {counted(count, 'GEI')} and walks.csv to {folder}.")


@command.command("use-model")
@shared_flags()
def use_model(
    output: Output,
    model: Annotated[str, typer.Argument(metavar="FILE", help=f"A model from `gaitpipe train`, or `{BUILTIN}`.")],
    gallery: GalleryFile = DEFAULT_GALLERY,
) -> None:
    """Move to another model. Nobody needs enrolling again."""
    count = (store := opened(gallery)).count_walks()
    with progress(count, "walks") as advance:
        store.use_model(None if model == BUILTIN else model, advance)
    text = f"{gallery} now uses {'the built-in model' if model == BUILTIN else f'a copy of {model}'}."
    output.line({"status": "model_changed", "model": model, "walks": count}, text)
