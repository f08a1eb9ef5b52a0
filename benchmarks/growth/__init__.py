from benchmarks.growth import engine, ground
from benchmarks.growth.cases import report

__all__ = ["engine", "ground", "report"]
