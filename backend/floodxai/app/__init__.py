"""The ways in: Python, the command line, and the job that QGIS starts."""
