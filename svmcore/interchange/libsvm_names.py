"""LIBSVM's words for what we call otherwise, and where it stops coupling probabilities."""

TYPES = {
    "c_svc": ("SVC", "classification"),
    "nu_svc": ("NuSVC", "classification"),
    "epsilon_svr": ("SVR", "regression"),
    "nu_svr": ("NuSVR", "regression"),
    "one_class": ("OneClassSVM", "outlier"),
}
KERNELS = {
    "linear": "linear",
    "polynomial": "poly",
    "rbf": "rbf",
    "sigmoid": "sigmoid",
    "precomputed": "precomputed",
}


def coupling_tol(classes: int) -> float:
    return 0.005 / classes
