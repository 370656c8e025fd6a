from wallcross.pipeline.jobs import load_job_replicate, run_job
from wallcross.pipeline.validate import validate

with run_job(snakemake):
    validate(load_job_replicate(snakemake), snakemake.input.shards)
