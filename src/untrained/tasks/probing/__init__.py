"""The ten probing tasks of Conneau et al. (2018), built from any corpus."""
