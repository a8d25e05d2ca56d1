kfold: 10
nhid: 0
dropout: 0.0
optim: adam
batch_size: 64
tenacity: 5
epoch_size: 4
max_epoch: 200
usepytorch: true # false: scikit-learn's logistic regression
standardise: false # by each fit's training rows; not in SentEval
