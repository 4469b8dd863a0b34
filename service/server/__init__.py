"""Running the application under gunicorn."""
