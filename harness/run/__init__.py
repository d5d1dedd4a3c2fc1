"""From a suite to cells to a run folder."""
