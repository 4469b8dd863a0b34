"""Data files as people save them: CSV and its kin, Parquet, svmlight and .npz, plain or compressed.

A file is read as a stream of blocks, so memory does not grow with its length. `files` and `profile`
load PyArrow, so they are imported only where a request needs them.
"""
