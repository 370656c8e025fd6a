from wallcross.analysis.tables import open_output_tables
from wallcross.pipeline.jobs import run_analysis_job
from wallcross.tasks.robot.replays import write_replay

with run_analysis_job(snakemake) as study_directory:
    write_replay(open_output_tables(study_directory), int(snakemake.wildcards.rank))
