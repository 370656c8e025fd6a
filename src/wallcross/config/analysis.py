"""Settings of the tables, statistics, figures and report. None of them changes what a replicate stores."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from wallcross.config.fields import (
    CaseInsensitive,
    Integer,
    Nullable,
    Real,
    define_setting,
    normalize_name,
    strip_unit,
)

MAX_AUTO_GENOMES = 200  # upper limit of the cross-check's automatic sample
_SampleSize = Annotated[Integer, Field(ge=0, le=40_000)]


def _parse_setting_names(value: Any) -> Any:
    names = value.split(",") if isinstance(value, str) else value or []
    if not isinstance(names, list | tuple):
        return names
    return ["width" if name == "widths" else name for name in map(normalize_name, names)]


class AnalysisSettings(BaseModel):
    """The study-level settings that only the outputs derived from digests depend on."""

    model_config = ConfigDict(defer_build=True)

    measure: Annotated[str | None, Nullable] = define_setting(
        None,
        "Column of `replicates.csv` that the rank-sum tests compare. "
        "The default is [the task's](statistics.md).",
    )
    curve: Annotated[str | None, Nullable] = define_setting(
        None,
        "Column of `history.csv` that the curves figure plots. "
        "The default is `best_fitness` if the study is monitored, otherwise `mean_fitness`.",
    )
    compare_within: Annotated[list[str], BeforeValidator(_parse_setting_names)] = define_setting(
        [], "Compare only treatments that agree on these settings, as in `[objectives]`."
    )
    significance: Real = define_setting(
        0.05, "Threshold for Holm-corrected p in the rank-sum tables. The claims always use 0.05.", gt=0, lt=1
    )
    figure_dpi: Integer = define_setting(200, "Resolution of the PNG figures.", ge=50, le=600)
    figure7_braking: Annotated[Integer, strip_unit("B")] = define_setting(
        500, "Braking interval that figure 7 shows. A study without it uses its nearest.", ge=1
    )
    figure7_diversity: Annotated[Literal["variance", "euclidean"], CaseInsensitive] = define_setting(
        "variance", "Figure 7's measure: the paper's Eq. 3, or the mean distance to the mean genome."
    )
    learning_curve: Annotated[Literal["fitness", "solved", "crossed"], CaseInsensitive] = define_setting(
        "fitness", "What the learning curves plot: mean fitness, or a fraction of the probed cases."
    )
    crosscheck_genomes: Annotated[Literal["auto"] | _SampleSize, CaseInsensitive] = define_setting(
        "auto",
        "Genomes in [the cross-check](report.md#cross-check), at most two per replicate. "
        "`auto` limits its cost to a tenth of the study's, and 0 disables it.",
    )
    retest_runs: Annotated[Integer | None, Nullable] = define_setting(
        None,
        "Perturbed reruns of each replicate's best individual, for `retest_crossed` and `retest_solved`. "
        "The default is 5, or 2 on `ode`; 0 disables the retest.",
        ge=0,
        le=100,
    )
    replays: Integer = define_setting(
        3, "Best individuals to animate, from different treatments where possible.", ge=0, le=12
    )
