# How many evaluations does lexicase need per generation? Lazy evaluation saves most when cases outnumber selection events.
#   snakemake --cores 2 --configfile config/lazy.yaml
study: lazy

task: constraints
variables: 100
constraints: 500
clauses: 5
sampler: all

treatments:
  eager: {selector: lexicase, evaluation: eager}
  lazy: {selector: lexicase}
  weighted: {selector: fast}

replicates: 6
generations: 50
population: 50

measure: mean_episodes
curve: episodes
