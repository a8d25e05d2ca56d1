_target_: untrained.vectors.sources.HubVectors
model: sentence-transformers/all-MiniLM-L6-v2
revision: null
std: 0.38 # entries are rescaled to GloVe's deviation; null leaves them
