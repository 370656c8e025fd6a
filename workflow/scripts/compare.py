from wallcross.analysis.comparisons import write_comparisons
from wallcross.analysis.tables import open_output_tables
from wallcross.pipeline.jobs import run_analysis_job

with run_analysis_job(snakemake) as study_directory:
    write_comparisons(open_output_tables(study_directory))
