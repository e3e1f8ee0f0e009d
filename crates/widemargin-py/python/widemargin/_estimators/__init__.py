"""The estimators that fit one model."""
