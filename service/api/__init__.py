"""The HTTP face: thin Flask blueprints, one for each resource or protocol."""
