"""Causal, stateful stages. Arrays are (time, pair, colour) throughout."""
