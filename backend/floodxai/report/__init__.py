"""The HTML report and its shared figures."""
