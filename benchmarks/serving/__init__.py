"""HTTP serving under wrk, beside MLServer and hand-built Flask services."""
