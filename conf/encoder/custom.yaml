_target_: null # package.module.Class, or a function that returns an encoder
args: {} # its arguments: encoder.args.NAME=VALUE
version: null # change it with the code or the weights, or old results are reused
