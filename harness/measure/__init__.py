"""Time, memory and GPU readings."""
