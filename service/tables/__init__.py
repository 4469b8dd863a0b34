"""Data files as people save them: CSV and its kin, Parquet, svmlight and .npz, plain or compressed.

    bytes --files.open_data--> blocks --reading--> a Description, or a model's rows

A file is read as a stream of blocks, so memory does not grow with its length. PyArrow is slow to load, so
other packages import only `blocks`, `description` and `reading` before they have a file to read.
"""
