# The workflow's entry point, which a project's Snakefile includes.

from snakemake.utils import min_version

min_version("9.27")


include: "common.smk"
include: "outputs.smk"


report: "../report/workflow.rst"


include: "evolve.smk"
include: "validate.smk"
include: "digest.smk"
include: "tables.smk"
include: "figures.smk"
include: "targets.smk"


if PLAN.batched_stages:

    include: "batch.smk"
