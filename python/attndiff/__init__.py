"""The Python side of attndiff: maps the C plug-in interface onto NumPy and PyTorch.

Importing this package must stay silent and need only the standard library: it happens while
standard output still carries the worker's frames.
"""
