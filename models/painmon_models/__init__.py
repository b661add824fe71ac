"""Arrays in, probabilities out: HBLR, personalisation, metrics and the model file."""
