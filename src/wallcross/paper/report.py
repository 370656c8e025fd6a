"""The figures and report sections of the reproduction. This module loads neither pandas nor matplotlib."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

lazy import pandas as pd

from wallcross.reporting.interfaces import FigureSpec, Position, Section, TaskFigures
from wallcross.tasks.robot.analysis import group_by_scenario
lazy from wallcross.analysis.tables import StudyTables

PAPER_REPLICATE_COUNT = 20

_CAPTIONS = Path(__file__).parent / "figures" / "captions"
_TEMPLATES = Path(__file__).parent / "figures" / "templates"


class PaperFigures(TaskFigures):
    """The paper's numbered figures, its claims, the cross-check and the model variants."""

    caption_directory = _CAPTIONS
    column_labels: ClassVar[Mapping[str, str]] = {"diversity": "Diversity (Eq. 3: mean squared difference)"}

    def list_figures(self) -> list[FigureSpec]:
        figures = []
        if "wall" in group_by_scenario(self.design):
            figures += [
                _create_spec("fig1_scene", "scene:draw_task_scene", job="setup"),
                _create_spec("fig2_robot", "scene:draw_robot", job="setup"),
            ]
        if self.design.is_grid:
            figures += [
                _create_spec("fig3_windows", "windows:draw_windows", job="setup"),
                _create_spec("fig4_sampling", "sampling:draw_sampling", job="setup"),
                FigureSpec(
                    "fig5_performance",
                    "wallcross.tasks.robot.figures.performance:draw_performance",
                    _CAPTIONS / "fig5_performance.rst",
                    tables=("heights",),
                    job="results",
                ),
                _create_spec("fig6_tiebreaks", "tiebreaks:draw_tiebreaks", "replicates", job="results"),
                _create_spec(
                    "fig7_diversity",
                    "diversity:draw_diversity",
                    "curves",
                    settings=("figure7_braking", "figure7_diversity"),
                    job="diversity",
                ),
                _create_spec(
                    "widths",
                    "widths:draw_widths",
                    *("replicates", "widths", "ranksum_widths", "retest_means"),
                    settings=("measure", "significance"),
                    job="comparison",
                    in_gallery=False,
                ),
            ]
        crosscheck = _create_spec(
            "crosscheck", "crosscheck:draw_crosscheck", "crosscheck", job="crosscheck", in_gallery=False
        )
        return [*figures, crosscheck]

    def list_optional_figures(self) -> list[FigureSpec]:
        return [_create_spec("readings", "model_variants:draw_variants", "reading_runs", in_gallery=False)]

    def list_sections(self, tables: StudyTables) -> list[Section]:
        claims = tables["claims"]
        tested_claims = claims[claims["verdict"] != "not_testable"]
        context = {
            "tested_claims": tested_claims,
            "retest_claims": tables["retest_claims"].set_index("claim")
            if "retest_claims" in tables
            else None,
            "paper_replicate_count": PAPER_REPLICATE_COUNT,
        }
        # A study that can test no claim leads with its own results.
        position = Position.APPENDIX if tested_claims.empty else Position.FINDINGS
        sections = [Section("verdicts", "Verdicts", _TEMPLATES / "verdicts.html", position, context)]
        if self.design.is_grid:
            sections.append(Section("result", "Result", _TEMPLATES / "widths.html", Position.RESULT, context))
        if "sensitivity" in tables:
            template = _TEMPLATES / "sensitivity.html"
            sections.append(Section("sensitivity", "Sensitivity", template, position, context))
        metadata = tables.read_metadata("crosscheck")
        crosscheck = {
            "not_run_reason": metadata.get("not_run"),
            "totals": pd.DataFrame(metadata.get("totals", [])),
        }
        sections.append(
            Section("crosscheck", "Cross-check", _TEMPLATES / "crosscheck.html", context=crosscheck)
        )
        if "reading_runs" in tables:
            sections.append(Section("readings", "Model variants", _TEMPLATES / "model_variants.html"))
        return sections


def _create_spec(name: str, function: str, *tables: str, **options: Any) -> FigureSpec:
    return FigureSpec(
        name, f"wallcross.paper.figures.{function}", _CAPTIONS / f"{name}.rst", tables, **options
    )
