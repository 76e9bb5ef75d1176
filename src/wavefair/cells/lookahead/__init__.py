"""Forecasts, and the weights and powers that suit the slots to come."""
