_target_: untrained.tasks.sources.SentEvalData
root: null # SentEval's data folder; by default tasks are downloaded
