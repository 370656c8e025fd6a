"""Figures that apply to every task, and the style and layouts that all figures share."""
