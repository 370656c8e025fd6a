# Rules without an action, which only define targets.


rule replicates:
    """Every replicate, evolved and validated, and no table or figure."""
    input:
        get_digests,
    localrule: True


rule population:
    input:
        get_stage_inputs("history"),
    output:
        retain(REPLICATE.population),
    localrule: True


rule other_study:
    input:
        reject_other_study,
    output:
        "results/{other}/{file}",
    wildcard_constraints:
        other=f"(?!{re.escape(STUDY.name)}/)[^/]+",
