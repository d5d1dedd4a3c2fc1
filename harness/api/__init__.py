"""The Python API, which the command calls too. Bad input raises `InputError`."""
