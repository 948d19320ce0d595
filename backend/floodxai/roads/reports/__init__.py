"""What the road tools show: layer styles, findings and report sections."""
