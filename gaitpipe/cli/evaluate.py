"""`gaitpipe evaluate`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gaitpipe.cli.options import DECIDING, JOBS, READING, Flag, shared_flags
from gaitpipe.cli.output import Output, progress, say
from gaitpipe.config import Protocol, Settings

if TYPE_CHECKING:
    from gaitpipe.evaluation.dataset import Dataset

PROTOCOL_HELP = "joint, disjoint or side-gallery, as in the paper, or leave-one-out (the usual default)."
LAYOUT_HELP = "casia-a, casia-b, casia-c, ou-mvlp, or a pattern such as {view}/{person}/{sequence}."
PARTITION_HELP = "An OpenGait partition file, which lists who trains and who is tested."
METHOD_HELP = "raw, pca-lda, dlda (the paper's), default (our training) or builtin. Repeat it to compare."
FLAGS = (
    Flag("--train-people", "evaluation", "train_people", int, "N", "Train on the first N people; test on the rest."),
    *(flag for flag in DECIDING if flag.key != "top"),
)


@shared_flags(*FLAGS, *READING, JOBS)
def command(
    settings: Settings,
    output: Output,
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="CASIA, OU-MVLP, or a folder for each person.")],
    protocol: Annotated[Protocol | None, typer.Option(metavar="NAME", help=PROTOCOL_HELP)] = None,
    methods: Annotated[list[str] | None, typer.Option("--method", metavar="NAME", help=METHOD_HELP)] = None,
    models: Annotated[list[Path] | None, typer.Option("--model", metavar="FILE", help="A model to compare.")] = None,
    layout: Annotated[str | None, typer.Option(metavar="PATTERN", help=LAYOUT_HELP)] = None,
    partition: Annotated[Path | None, typer.Option(metavar="FILE", help=PARTITION_HELP)] = None,
    mirror: Annotated[bool, typer.Option("--mirror", help="Train on mirror images of the GEIs too.")] = False,
    report: Annotated[Path | None, typer.Option(metavar="FILE", help="Write an HTML page of tables and plots.")] = None,
    cache: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Keep the walks here.  [default: your cache folder]")
    ] = None,
    no_cache: Annotated[bool, typer.Option("--no-cache", help="Keep no walks between runs.")] = False,
) -> None:
    """Measure how well people are recognised: the paper's tables on CASIA-B, or leave-one-out on your own people."""
    from gaitpipe.api.evaluate import evaluate
    from gaitpipe.evaluation import tables

    def on_read(dataset: "Dataset") -> None:
        say(f"{dataset.summary()}.")
        if failed := [item for item in dataset.unused if item.failed]:
            output.failed = True
            say(f"error: {failed[0].source}: {failed[0].reason}" + " (--report lists the others)" * (len(failed) > 1))

    evaluation = evaluate(
        folder,
        settings,
        protocol=protocol,
        methods=methods or None,
        mirror=mirror or None,
        model=models,
        layout=layout,
        partition=partition,
        report=report,
        cache=not no_cache and (cache or True),
        on_notice=lambda notice: None,  # they are summed up instead
        on_read=on_read,
        progress=progress,
    )
    for line in tables.untested_lines(evaluation):
        say(f"{line}.")
    output.text(f"{evaluation.description()}.")
    for result in evaluation.results:
        matrix = ["", *tables.matrix_table(result).lines()] if tables.has_views(result) else []
        output.line(tables.result_line(evaluation, result), *matrix)
    for table in (*tables.summary_tables(evaluation), tables.time_table(evaluation)):
        output.text("", *table.lines())
    for method, reason in evaluation.failures.items():
        output.failed = True
        output.line({"method": method, "status": "error", "reason": reason}, "", f"{method}  error: {reason}")
    if report:
        say(f"See {report}")
