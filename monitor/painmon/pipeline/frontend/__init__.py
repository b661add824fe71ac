"""The stages that every recipe shares: light in, graded haemoglobin out."""
