"""Cohorts, training, calibration and evaluation."""
