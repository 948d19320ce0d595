"""A water balance of rain, drains and the sea on a DEM that is cut into pools."""
