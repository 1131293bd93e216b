"""Simulated studies with a known truth, for asking which penalty suits which data."""

from bedside.study.simulation.running import Simulation, simulate

__all__ = ["Simulation", "simulate"]
