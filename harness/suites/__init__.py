"""The bundled suites, and the measurement that only the paper's has."""
