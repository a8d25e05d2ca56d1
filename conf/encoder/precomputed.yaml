_target_: untrained.encoders.adapters.precomputed.Precomputed
model: null # the name to show; ST-LN and GenSen fill the paper's rows
sentences: null # the text file from `untrained encode --sentences-of`
features: null # a .npy file with a row for each of its lines
