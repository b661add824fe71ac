"""Slow measures beside the pain probability. Each is a file here, and a line in `TRENDS`."""

from painmon.pipeline.measure import Measure

TRENDS: list[Measure] = []
