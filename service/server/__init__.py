"""What `svmserve serve` does: prepare the home, and run the application under gunicorn."""
