"""One solver for the quadratic program behind every SVM.

`problem` states it, `decomposition` is the outer loop, with `working_set` and `smo` as its two steps, and
`precision` decides where float32 is enough. `certificate` says how good the result is.
"""
