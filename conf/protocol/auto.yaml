# Each task gets the protocol that suits it; see docs/configuration.md.
# These two apply to whichever that is:
kfold: null
standardise: null
# Any of these asks for SentEval's classifier on every task, as protocol=paper does:
nhid: null
dropout: null
optim: null
batch_size: null
tenacity: null
epoch_size: null
max_epoch: null
usepytorch: null
classifier: null
