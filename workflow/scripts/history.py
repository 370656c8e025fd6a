from wallcross.pipeline.evolve import restore_history
from wallcross.pipeline.jobs import load_job_replicate, run_job

with run_job(snakemake):
    restore_history(load_job_replicate(snakemake))
