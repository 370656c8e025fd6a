from wallcross.analysis.tables import open_output_tables
from wallcross.paper.crosscheck import write_crosscheck
from wallcross.pipeline.jobs import run_analysis_job

with run_analysis_job(snakemake) as study_directory:
    write_crosscheck(open_output_tables(study_directory), cores=snakemake.threads)
