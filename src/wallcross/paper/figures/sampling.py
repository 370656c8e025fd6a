"""Figure 4: the adjacency of a sample's heights, and how often each height is sampled."""

import numpy as np
import seaborn as sns
from matplotlib.figure import Figure

from wallcross.analysis.tables import StudyTables
from wallcross.config.replicate import ReplicateSettings, create_replicate_settings
from wallcross.evolution.evaluation import PopulationEvaluator
from wallcross.evolution.registry import create_components
from wallcross.reporting.figures.style import COLOURS, PAGE_WIDTH, create_figure
from wallcross.reporting.text import format_width
from wallcross.selection.matrix import FloatArray, IndexArray
from wallcross.tasks.robot.analysis import get_first_model
from wallcross.tasks.robot.cases import format_height_unit

_SAMPLE_COUNT = 5000
_BAR_STYLE = {"element": "step", "linewidth": 0, "alpha": 1}


def draw_sampling(tables: StudyTables) -> Figure:
    """Draw histograms of adjacency and of sampled heights, with a column for each of the study's widths."""
    settings = {settings.width: settings for settings in tables.design.settings.values()}
    samples = {width: simulate_samples(settings[width]) for width in sorted(settings, reverse=True)}
    adjacencies = {width: compute_adjacency(heights) for width, heights in samples.items()}
    max_adjacency = int(max(values.max() for values in adjacencies.values())) + 2
    max_count = max(np.bincount(heights.ravel()).max() for heights in samples.values())

    model = get_first_model(tables.design)
    unit = format_height_unit(model).replace("steps of", "\N{MULTIPLICATION SIGN}")

    figure = create_figure(3.3, max(PAGE_WIDTH / 2, PAGE_WIDTH / 5 * len(samples)))
    top_row, bottom_row = figure.subplots(2, len(samples), squeeze=False, sharex="row")
    for top_axes, bottom_axes, width in zip(top_row, bottom_row, samples, strict=True):
        bins = np.arange(0, max_adjacency + 1)
        sns.histplot(x=adjacencies[width], bins=bins, color=COLOURS[0], ax=top_axes, **_BAR_STYLE)
        sns.histplot(x=samples[width].ravel(), discrete=True, color=COLOURS[2], ax=bottom_axes, **_BAR_STYLE)
        top_axes.set(
            title=format_width(width), xlabel=f"Adjacency ({unit})", ylabel="", xlim=(0, max_adjacency)
        )
        bottom_axes.set(
            xlabel=f"Wall height ({unit})",
            ylabel="",
            xlim=(-0.5, model.height_count),
            ylim=(0, 1.05 * max_count),
        )
    top_row[0].set_ylabel("Samples")
    bottom_row[0].set_ylabel("Times sampled")
    return figure


def simulate_samples(settings: ReplicateSettings) -> IndexArray:
    """Run the window sampler 5,000 times, with a new window each time.

    Returns:
        Wall heights, of shape `(5000, settings.sample_size)`.
    """
    # Only these settings are copied, because the study's plugins may not be on this machine.
    window_settings = create_replicate_settings(
        settings.model_dump(include={"width", "sample_size", "height_count"})
    )
    task, sampler, _ = create_components(window_settings, 0)
    rng, evaluator = np.random.default_rng(0), PopulationEvaluator(task, np.empty(0))
    return np.array([sampler.sample(generation, evaluator, rng) for generation in range(_SAMPLE_COUNT)])


def compute_adjacency(samples: IndexArray) -> FloatArray:
    """Compute the mean distance over all pairs of heights in each sample.

    Args:
        samples: Wall heights, of shape `(sample_count, sample_size)`.

    Returns:
        Distances, of shape `(sample_count,)`. They are 0 if `sample_size` is 1.
    """
    sample_size = samples.shape[1]
    # In sorted order, a height is added once per smaller height and subtracted once per larger height.
    distance_sums: FloatArray = np.sort(samples) @ (2.0 * np.arange(sample_size) - sample_size + 1)
    return distance_sums / max(1, sample_size * (sample_size - 1) // 2)
