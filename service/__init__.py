"""The REST service and command line of svmserve."""
