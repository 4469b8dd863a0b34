"""Kernel values: the only place where one is computed.

`layout` chooses how data is laid out, `packing` lays it out, and `tile` (or `wide`) computes. The solver
sees it through `gram`, `block` and `cache`; prediction calls the tile from `svmcore.expansion`.
"""
