from wallcross.config.manifest import read_study
from wallcross.pipeline.compile import compile_kernels
from wallcross.pipeline.jobs import get_job_directory, run_job

with run_job(snakemake):
    compile_kernels(read_study(get_job_directory(snakemake)))
