# The runs of Table 2 at seven widths.
defaults: [table2, _self_]
shared:
  dim: [512, 1024, 2048, 4096, 8192, 12288, 24576]
