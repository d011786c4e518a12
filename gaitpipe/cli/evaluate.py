"""`gaitpipe evaluate`"""

from pathlib import Path
from typing import Annotated

import typer

from gaitpipe.cli.options import DECIDING, JOBS, READING, Flag, shared_flags
from gaitpipe.cli.output import Output, progress, say
from gaitpipe.config import Protocol, Settings, changed

PROTOCOL_HELP = "joint, disjoint or side-gallery, as in the paper, or leave-one-out (the default)."
METHOD_HELP = "raw, pca-lda, dlda (the paper's), default (our training) or builtin. Repeat it to compare."
FLAGS = (
    Flag("--train-people", "evaluation", "train_people", int, "N", "Train on the first N people; test on the rest."),
    *(flag for flag in DECIDING if flag.key != "top"),
)


@shared_flags(*FLAGS, *READING, JOBS)
def command(
    settings: Settings,
    output: Output,
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="CASIA-A, B or C, or a folder for each person.")],
    protocol: Annotated[Protocol | None, typer.Option(metavar="NAME", help=PROTOCOL_HELP)] = None,
    methods: Annotated[list[str] | None, typer.Option("--method", metavar="NAME", help=METHOD_HELP)] = None,
    models: Annotated[list[Path] | None, typer.Option("--model", metavar="FILE", help="A model to compare.")] = None,
    mirror: Annotated[bool, typer.Option("--mirror", help="Train on mirror images of the GEIs too.")] = False,
    report: Annotated[Path | None, typer.Option(metavar="FILE", help="Write an HTML page of tables and plots.")] = None,
    cache: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Keep the GEIs here.  [default: ~/.cache/gaitpipe]")
    ] = None,
    no_cache: Annotated[bool, typer.Option("--no-cache", help="Keep no GEIs between runs.")] = False,
) -> None:
    """Measure how well people are recognised: the paper's tables on CASIA-B, or leave-one-out on your own people."""
    from gaitpipe.evaluation import tables
    from gaitpipe.evaluation.experiment import Experiment

    given = {"protocol": protocol, "methods": methods, "mirror": mirror}
    settings = changed(settings, "evaluation", **{key: value for key, value in given.items() if value})
    experiment = Experiment(folder, settings, models or ())
    dataset = experiment.read(not no_cache and (cache or True), progress)
    say(f"{dataset.summary()}.")
    if failed := [item for item in dataset.unused if item.failed]:
        output.failed = True
        say(f"error: {failed[0].source}: {failed[0].reason}" + (" (--report lists the others)" if failed[1:] else ""))
    evaluation = experiment.run(dataset, progress)

    output.text(f"{evaluation.description()}.")
    for result in evaluation.results:
        matrix = ["", *tables.matrix_table(result).lines()] if tables.has_views(result) else []
        output.line(tables.result_line(evaluation, result), *matrix)
    for table in tables.summary_tables(evaluation):
        output.text("", *table.lines())
    for method, reason in evaluation.failures.items():
        output.failed = True
        output.line({"method": method, "status": "error", "reason": reason}, "", f"{method}  error: {reason}")
    if report:
        from gaitpipe.evaluation.report import write_report

        write_report(evaluation, report)
        say(f"See {report}")
