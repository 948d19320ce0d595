"""Tool declaration, progress, errors and workers."""
