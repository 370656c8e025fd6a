"""Figures and the HTML report. This package holds what all tasks share; `registry` collects the rest."""
