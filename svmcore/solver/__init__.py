"""One solver for the quadratic program behind every SVM.

`problem` states it, `decomposition` is the outer loop, with `working_set` and `smo` as its two steps and
`newton` for where those crawl. `batch` is the loop for small programs, `precision` decides where float32 is
enough, and `certificate` says how good the result is.
"""
