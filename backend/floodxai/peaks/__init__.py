"""Peak discharge in ungauged basins (Potdar et al. 2021, doi:10.1175/JHM-D-20-0302.1)."""
