"""Hierarchical Bayesian logistic regression: fitting, tuning and prediction."""
