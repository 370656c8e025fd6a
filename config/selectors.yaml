# Which selector evolves the best wall crossers? Each uses 10 of the 100 heights per generation.
#   snakemake --cores 2 --configfile config/selectors.yaml
# At the paper's size, add: --config replicates=20 generations=5000 snapshot_interval=250
study: selectors

treatments:
  pooled: {selector: pooled} # the paper's
  lexicase: {selector: lexicase}
  static: {selector: epsilon, epsilon_variant: static}
  semi-dynamic: {selector: epsilon, epsilon_variant: semi-dynamic}
  dynamic: {selector: epsilon, epsilon_variant: dynamic}
  behavioural: {selector: behavioural}
  tournament: {selector: tournament}
  sharing: {selector: sharing}
  nsga2: {selector: nsga2}

replicates: 8
generations: 100
snapshot_interval: 25
