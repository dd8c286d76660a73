"""Plots of a result, and a page that holds them all."""

from mixdice.report.page import write_report

__all__ = ["write_report"]
