_target_: untrained.tasks.sources.SentEvalData
