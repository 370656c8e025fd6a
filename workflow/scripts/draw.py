from wallcross.analysis.tables import open_output_tables
from wallcross.pipeline.jobs import run_analysis_job
from wallcross.reporting.drawing import write_figure

with run_analysis_job(snakemake) as study_directory:
    tables = open_output_tables(study_directory)
    for name in snakemake.params.figures:
        write_figure(tables, name)
