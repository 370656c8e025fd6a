from wallcross.pipeline.jobs import load_job_replicate, run_job
from wallcross.pipeline.validate import probe

with run_job(snakemake):
    probe(load_job_replicate(snakemake))
