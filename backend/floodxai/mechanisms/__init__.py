"""What caused each annual flood, after Jiang et al. 2022, doi:10.5194/hess-26-6339-2022."""
