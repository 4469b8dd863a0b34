"""Kernel support vector machines: training, the model and its file."""

__version__ = "0.1.0"
