from wallcross.pipeline.evolve import evolve_replicate
from wallcross.pipeline.jobs import load_job_replicate, run_job
from wallcross.pipeline.signals import defer_stop_signals

with run_job(snakemake), defer_stop_signals() as stop_request:
    evolve_replicate(load_job_replicate(snakemake), stop_request=stop_request)
