_target_: untrained.HubEncoder
model: sentence-transformers/all-MiniLM-L6-v2 # or a folder
revision: null
# With neither of these two, nor `pooling`, the model gives its own output.
layer: null # 0 is the embeddings, -1 the last
first_token: false # the [CLS] state
prefix: "" # put before each text, such as "query: "
weights: trained # or random
keep_word_embeddings: false # for weights=random
