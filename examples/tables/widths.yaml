# untrained report --results reports/results.csv --table examples/tables/widths.yaml
title: Score against width
tasks: [SICK-R, SICK-E]
where: {encoder: [borep, randlstm], vectors: file, init: heuristic}
rows: pooling
x: dim
x_label: Features
