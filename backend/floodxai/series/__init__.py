"""Series and site tables, and the ways in which data get into them."""
