from wallcross.config.manifest import read_study
from wallcross.pipeline.batch.planning import read_batch
from wallcross.pipeline.batch.runner import run_batch
from wallcross.pipeline.batch.worker import BatchItem
from wallcross.pipeline.jobs import get_job_directory, run_job

with run_job(snakemake):
    study_directory = get_job_directory(snakemake)
    items = [BatchItem(replicate, stages) for replicate, stages in read_batch(study_directory)]
    run_batch(items, device=read_study(study_directory).settings.device, cores=snakemake.threads)
