from wallcross.pipeline.jobs import run_analysis_job
from wallcross.pipeline.tables import summarise_treatment

with run_analysis_job(snakemake) as study_directory:
    summarise_treatment(study_directory, snakemake.wildcards.treatment, cores=snakemake.threads)
