"""One file for each comparison system."""
