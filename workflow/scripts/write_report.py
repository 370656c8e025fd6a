from wallcross.analysis.tables import open_output_tables
from wallcross.pipeline.jobs import run_analysis_job
from wallcross.reporting.html.page import write_report

with run_analysis_job(snakemake) as study_directory:
    write_report(open_output_tables(study_directory))
