"""`islands report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def report(
    run_dir: Annotated[str, Argument(help="The folder of a run or a study, finished or not.")],
    output: Annotated[str | None, Option("--output", "-o", help="The HTML file. Default: RUN_DIR/report.html.")] = None,
    csv: Annotated[str | None, Option(help="Also write the tables as CSV files into this folder.")] = None,
    ioh: Annotated[str | None, Option(help="For a study: also write IOHprofiler logs into this folder.")] = None,
) -> None:
    """Write one HTML file on a run or a study."""
    from islands import load, reports
    from islands.reports import tidy
    from islands.studies import Study
    from islands.studies.folder import STUDY

    folder = Path(run_dir).expanduser()
    subject = Study.load(folder) if (folder / STUDY).exists() else load(folder)
    if ioh and not isinstance(subject, Study):
        raise ValueError("--ioh needs a study, since a run keeps its history only by epochs")
    file = Path(output).expanduser() if output else folder / "report.html"
    if file.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"--output must name an .html file, not {output}")
    reports.write(subject, file)
    print(file)
    if isinstance(subject, Study):
        if csv:
            subject.to_csv(csv)
        if ioh:
            subject.to_ioh(ioh)
    elif csv:
        tidy.write_run(subject, Path(csv).expanduser())
