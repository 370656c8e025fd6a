# Which heights should the robot train on, for an equal number of episodes? Selection is the paper's.
#   snakemake --cores 2 --configfile config/samplers.yaml
# At about the paper's size, add: --config study=samplers-long replicates=20 budget=1000000 snapshot_interval=250
study: samplers

cross:
  # The first four sample 10 heights per generation, and the incremental schedules one.
  sampler: [random, rolling, disjoint, informed, direct, linear, uniform, oscillating]

replicates: 8
budget: 15000 # episodes, in place of generations
snapshot_interval: 10
