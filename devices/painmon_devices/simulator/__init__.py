"""Simulated patients, and the raw light that a CW7 would record from their foreheads."""

from painmon_devices.simulator.device import Simulator, simulate
from painmon_devices.simulator.patient import PRESETS, SimulatedPatient, make_patient

__all__ = ["PRESETS", "SimulatedPatient", "Simulator", "make_patient", "simulate"]
