from wallcross.pipeline.jobs import load_job_replicate, run_job
from wallcross.pipeline.validate import validate_shard

with run_job(snakemake):
    validate_shard(load_job_replicate(snakemake), int(snakemake.wildcards.first))
