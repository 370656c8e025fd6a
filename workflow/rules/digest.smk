rule digest:
    input:
        get_stage_inputs("digest"),
    output:
        retain(REPLICATE.digest),
    log:
        str(REPLICATE.logs / "digest.log"),
    priority: 2
    localrule: True
    conda:
        ENV
    script:
        "../scripts/digest.py"
