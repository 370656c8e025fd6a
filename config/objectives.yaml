# Which converges closer to the Pareto front as the number of objectives grows: epsilon-lexicase or NSGA-II?
#   snakemake --cores 2 --configfile config/objectives.yaml
study: objectives

task: dtlz
dtlz: 2
sampler: all

cross:
  size:
    5-objectives: {objectives: 5, population: 100}
    25-objectives: {objectives: 25, population: 125}
    50-objectives: {objectives: 50, population: 250}
  selector: [epsilon, nsga2]

replicates: 6
generations: 1000

measure: convergence # lower is better
curve: convergence
compare_within: [objectives]
