"""The parts of a report that belong to the paper's suite."""
