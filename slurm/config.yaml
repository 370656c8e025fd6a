# snakemake --profile slurm
# Each rule requests its own memory and time. See docs/clusters.md.
executor: slurm
jobs: 400 # the maximum number of jobs in the queue
cores: 16 # the maximum for one job; only the cross-check and the GPU job use more than one
local-cores: 2 # for the short jobs that run on the login node

# Set the account and partition here, unless the cluster's defaults apply.
default-resources:
  mem_mb: 2000
  runtime: 30 # minutes
  # slurm_account: my_account
  # slurm_partition: my_partition

# A replicate's validation shards run in sequence, so that its job requests one core.
resources:
  shard_slots: 1
set-resource-scopes:
  shard_slots: local

retries: 5 # a job that reaches its time limit resumes from its checkpoint
keep-going: true
latency-wait: 60 # seconds for a shared file system to show a job's files
scheduler: greedy
slurm-status-command: squeue # sacct is also used, for jobs that have left the queue
