# yaml-language-server: $schema=schema.json
# The paper in full: 40 treatments x 20 replicates x 5,000 generations.
# Override settings with a second config file: snakemake --cores 4 --configfile config/demo.yaml
# or on the command line:                      snakemake --cores 4 --config study=trial replicates=2
# docs/settings.md lists every setting.

study: paper # results go to results/<study>/
seed: 0

# Each width with each braking interval is a treatment, named as in 0.25W-500B.
widths: [0.1, 0.25, 0.5, 0.75, 1.0] # fraction of the 100 heights inside the window
braking: [1, 2, 5, 10, 100, 500, 2500, 5000] # generations between moves of the window
replicates: 20
generations: 5000
population: 50
device: cpu # or cuda; the results are bit-identical

# The robot
engine: native # or ode, the slow reference
torque_limit: upper # or both
hip_stops: authors # or table1

# Selection
sample_size: 10 # heights sampled from the window per generation
pool_size: 5 # individuals per selection event
fuzz: 0.1
case_order: generation # or selection, as in standard lexicase

# Variation
initial_range: 1.0
crossover_rate: 1.0
mutation_rate: null # the task's default, which is 2/396 for the robot
mutation_sigma: 1.0
elites: 0

# Validation
validation_engine: null # the engine above; ode revalidates on the reference engine without evolving again
genomes_per_job: null # a whole population; 1 creates one job per genome
