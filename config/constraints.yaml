# Does lexicase satisfy Boolean constraints more often, and sooner, than tournaments?
# Replicates with the same index solve the same random problem in every treatment.
#   snakemake --cores 2 --configfile config/constraints.yaml
study: constraints

task: constraints
variables: 40
constraints: 16
clauses: 40
sampler: all
crossover_rate: 0 # mutation only

treatments:
  lexicase: {selector: lexicase}
  tournament2: {selector: tournament, tournament_size: 2}
  tournament7: {selector: tournament, tournament_size: 7}
  tournament20: {selector: tournament, tournament_size: 20}

replicates: 20
generations: 500
population: 200

measure: mean_solution_found # fraction of the run that remains when the first solution appears
curve: solution_found
