from wallcross.pipeline.digests import write_digest
from wallcross.pipeline.jobs import load_job_replicate, run_job

with run_job(snakemake):
    write_digest(load_job_replicate(snakemake))
