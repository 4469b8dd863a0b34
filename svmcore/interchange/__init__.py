"""Models in and out: from scikit-learn and LIBSVM, to LIBSVM and ONNX.

What cannot be carried over is refused by name. An import is compared with its source before it is returned.
"""
