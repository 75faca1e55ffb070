"""`manymat bench`: manymat, its peers and the hardware floor, side by side in one run."""
