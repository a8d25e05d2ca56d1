"""Word -> vector: file formats, hub models, random vectors and their cache."""
