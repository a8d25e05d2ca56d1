_target_: untrained.evaluation.table_vectors.TableVectors
