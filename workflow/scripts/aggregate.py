from wallcross.pipeline.jobs import run_analysis_job
from wallcross.pipeline.tables import aggregate_study

with run_analysis_job(snakemake) as study_directory:
    aggregate_study(study_directory)
