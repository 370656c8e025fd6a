# From tables to figures, replays and the report.

from wallcross.config.analysis import AnalysisSettings

# Importing seaborn takes longer than drawing, so figures with the same settings share a job.
for job_name, drawing_job in DRAWING_JOBS.items():

    rule:
        name:
            f"draw_{job_name}"
        input:
            add_sidecars(get_tables(*drawing_job.tables)),
        output:
            [
                mark_for_report(OUTPUTS.get_figure_path(name), "Figures")
                for name in drawing_job.figures
            ],
            [str(OUTPUTS.get_figure_path(name, "pdf")) for name in drawing_job.figures],
        log:
            f"{STUDY_DIRECTORY}/logs/draw-{job_name}.log",
        localrule: True
        conda:
            ENV
        params:
            analysis_settings=drawing_job.settings,
            figures=drawing_job.figures,
        script:
            "../scripts/draw.py"


if REPLAY_COUNT:

    rule replay:
        input:
            get_tables("replicates"),
        output:
            report(
                str(OUTPUTS.get_replay_path("{rank}")),
                caption=str(find_caption(DESIGN, "replays")),
                category="Replays",
            ),
        log:
            f"{STUDY_DIRECTORY}/logs/replay-{{rank}}.log",
        wildcard_constraints:
            rank="|".join(str(index + 1) for index in range(REPLAY_COUNT)),
        localrule: True
        conda:
            ENV
        params:
            analysis_settings=[],
            extra_inputs=get_digests,
        script:
            "../scripts/replay.py"


rule write_report:
    input:
        SUMMARIES,
        add_sidecars(get_tables(*DESIGN.tables)),
        [
            get_figure_files(*drawing_job.figures)
            for drawing_job in DRAWING_JOBS.values()
        ],
        [str(OUTPUTS.get_replay_path(index + 1)) for index in range(REPLAY_COUNT)],
    output:
        str(OUTPUTS.report),
    log:
        f"{STUDY_DIRECTORY}/logs/report.log",
    localrule: True
    conda:
        ENV
    params:
        analysis_settings=list(AnalysisSettings.model_fields),
        extra_inputs=get_report_sources,
    script:
        "../scripts/write_report.py"
