"""The one trainer of torch networks."""
