from wallcross.analysis.tables import open_output_tables
from wallcross.paper.claim_tables import write_claim_tables
from wallcross.pipeline.jobs import run_analysis_job

with run_analysis_job(snakemake) as study_directory:
    write_claim_tables(open_output_tables(study_directory))
