"""A running case: its plan, threads, commands, calibration and outputs, and the demo."""
