"""The parts of a run's report. Each turns a `Measured` run into sections."""
