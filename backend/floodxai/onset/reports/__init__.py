"""What the onset tools show: layer styles, findings, report sections and the bulletin."""
