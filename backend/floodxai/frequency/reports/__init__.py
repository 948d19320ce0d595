"""What the frequency tools show: layer styles, findings and report sections."""
