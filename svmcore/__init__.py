"""Kernel support vector machines: training, the model and its file."""
