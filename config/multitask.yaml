# How should a generation's cases be drawn when the robot must both cross walls and turn toward a target?
#   snakemake --cores 2 --configfile config/multitask.yaml
# At the paper's size, add: --config study=multitask-long replicates=20 generations=5000 snapshot_interval=250
study: multitask

scenarios: [wall, turn]
cross:
  # From all 200 cases, five from each scenario, or ten from one scenario per generation.
  scenario_sampling: [uniform, even, alternating]

replicates: 8
generations: 200
snapshot_interval: 20
