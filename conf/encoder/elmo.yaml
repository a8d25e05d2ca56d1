_target_: untrained.ELMo
options: null # AllenNLP's JSON file; by default it and the checkpoint are downloaded
checkpoint: null # its HDF5 file
weights: trained # or random
layers: mean # or top, concat, or a weight for each: [0.2, 0.3, 0.5]
max_tokens: null
