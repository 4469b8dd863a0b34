"""The Open Inference Protocol (KServe V2, Triton, MLServer)."""
