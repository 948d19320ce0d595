"""What the susceptibility tools show: report sections and their figures."""
