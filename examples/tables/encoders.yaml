# untrained report --results reports/results.csv --table examples/tables/encoders.yaml
title: Random encoders on SICK
caption: Encoders with no training, on GloVe.
tasks: {SICK-R: Relatedness, SICK-E: Entailment}
where: {vectors: file, dim: 4096, init: heuristic}
rows:
  Bag of embeddings: {encoder: boe, dim: 300}
  Random projection: {encoder: borep}
  Random LSTM: {encoder: randlstm}
  Echo state network: {encoder: esn}
average: true
