"""What the onset tools show: layer styles, findings and report sections."""
