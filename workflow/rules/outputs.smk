# The study's tables and figures, and the functions that their rules share.
#
# Each of those rules lists the settings that it reads in `params.analysis_settings`, and its script uses
# `run_analysis_job`. It then reruns exactly when those settings, its inputs, its code or its outputs change.
# `params.extra_inputs` lists further files that it reads, which are optional or which its inputs depend on.

from wallcross.analysis.columns import validate_column_names
from wallcross.analysis.design import Design
from wallcross.analysis.files import OutputPaths, awaits_pyode
from wallcross.engines import ode_setup
from wallcross.pipeline.snakemake_adapter import uses_conda
from wallcross.reporting.registry import find_caption, list_drawing_jobs
from wallcross.storage.files import get_sidecar_path
from wallcross.tasks.robot.analysis import get_robot_treatments
from wallcross.tasks.robot.replays import get_replay_count

with exit_on_user_error():
    DESIGN = Design(STUDY)
    validate_column_names(DESIGN)
    DRAWING_JOBS = list_drawing_jobs(DESIGN)

OUTPUTS = OutputPaths(PLAN.paths.path)
SUMMARIES = [str(PLAN.paths.get_summary_path(name)) for name in STUDY.treatments]
REPLAY_COUNT = get_replay_count(DESIGN)
RETESTED_TREATMENTS = {
    name
    for name in get_robot_treatments(DESIGN)
    if DESIGN.analyses[name].retest_run_count
}


def get_tables(*names):
    """Return the paths of the named tables that this study has."""
    return [
        str(OUTPUTS.get_table_path(name)) for name in names if name in DESIGN.tables
    ]


def add_sidecars(paths):
    return [*paths, *(str(get_sidecar_path(path)) for path in paths)]


def mark_for_report(path, category):
    """Add `path` to Snakemake's --report if it has a caption."""
    name = Path(path).stem
    if caption := find_caption(DESIGN, name):
        return report(
            str(path), caption=str(caption), category=category, labels={"name": name}
        )
    return str(path)


def get_table_outputs(category, *names):
    return add_sidecars(
        [mark_for_report(path, category) for path in get_tables(*names)]
    )


def get_figure_files(*names):
    return [
        str(OUTPUTS.get_figure_path(name, suffix))
        for name in names
        for suffix in ("png", "pdf")
    ]


def get_retest_kernels(wildcards):
    return COMPILED if wildcards.treatment in RETESTED_TREATMENTS else []


def get_report_sources(wildcards):
    progress_files = (
        replicate.paths.progress for replicate in get_replicates(wildcards)
    )
    return [*get_digests(wildcards), str(OUTPUTS.cost), *map(str, progress_files)]


def is_crosscheck_incomplete(wildcards):
    """Return whether the cross-check was skipped for lack of PyODE, which is now available."""
    return awaits_pyode(OUTPUTS.get_table_path("crosscheck")) and (
        uses_conda(workflow) or ode_setup.is_installed()
    )
