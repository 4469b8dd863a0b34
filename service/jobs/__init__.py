"""Training jobs: a durable queue on DBOS, and the workers that empty it."""
