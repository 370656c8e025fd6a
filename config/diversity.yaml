# Does lexicase keep a diverse population diverse, and diversify a uniform one?
# All runs with the same `start` share their initial population and their problem.
#   snakemake --cores 2 --configfile config/diversity.yaml
study: diversity

task: constraints
variables: 100
constraints: 100
clauses: 10
sampler: all

cross:
  start: [low_diversity, high_diversity]
  selector: [lexicase, tournament]

replicates: 12
generations: 20
population: 200

measure: distinct_errors
curve: distinct_errors
compare_within: [start]
