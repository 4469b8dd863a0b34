"""The scikit-learn face. Serving never imports it."""
