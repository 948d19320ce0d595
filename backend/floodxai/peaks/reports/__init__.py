"""What the peak tools show: layer styles, findings and report sections."""
