# From digests to tables, statistics and the cross-check.


rule summarise:
    input:
        get_digests,
        get_retest_kernels,
    output:
        add_sidecars([str(PLAN.paths.get_summary_path("{treatment}"))]),
    log:
        f"{STUDY_DIRECTORY}/logs/summary-{{treatment}}.log",
    localrule: not RETESTED_TREATMENTS
    conda:
        ENV
    resources:
        mem_mb=MEMORY_MB,
        runtime=RESOURCES.summary_minutes,
    params:
        analysis_settings=["retest_runs"],
    script:
        "../scripts/summarise.py"


rule aggregate:
    input:
        get_digests,
        # The summaries' jobs run the retests, in parallel.
        [str(PLAN.paths.get_summary_path(name)) for name in sorted(RETESTED_TREATMENTS)],
    output:
        get_table_outputs("Tables", *DESIGN.aggregate_tables),
    log:
        f"{STUDY_DIRECTORY}/logs/aggregate.log",
    localrule: True
    conda:
        ENV
    params:
        analysis_settings=["retest_runs"],
    script:
        "../scripts/aggregate.py"


rule compare:
    input:
        get_tables("replicates"),
    output:
        get_table_outputs("Tables", *DESIGN.comparison_tables),
    log:
        f"{STUDY_DIRECTORY}/logs/compare.log",
    localrule: True
    conda:
        ENV
    params:
        analysis_settings=["measure", "compare_within", "significance"],
    script:
        "../scripts/compare.py"


if "claims" in DESIGN.tables:

    rule judge_claims:
        input:
            get_tables("replicates"),
        output:
            get_table_outputs("Verdicts", "claims", "retest_claims", "sensitivity"),
        log:
            f"{STUDY_DIRECTORY}/logs/claims.log",
        localrule: True
        conda:
            ENV
        params:
            analysis_settings=["retest_runs"],
            extra_inputs=get_digests,
        script:
            "../scripts/judge_claims.py"


if "crosscheck" in DESIGN.tables:

    rule crosscheck:
        input:
            get_digests,
        output:
            add_sidecars(get_tables("crosscheck")),
        log:
            f"{STUDY_DIRECTORY}/logs/crosscheck.log",
        conda:
            ENV
        threads: RESOURCES.crosscheck_threads
        resources:
            mem_mb=2000,
            runtime=lambda wildcards, threads, attempt: RESOURCES.get_crosscheck_minutes(
                threads, attempt
            ),
        params:
            analysis_settings=["crosscheck_genomes"],
            is_outdated=is_crosscheck_incomplete,
        script:
            "../scripts/crosscheck.py"
