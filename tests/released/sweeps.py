"""Sweeps whose cell ids are pinned, as keys of `untrained run`.

Left out are those whose old result could be wrong, so that their ids had to change: tables with
`tokenised: true`, chat models, models with a default prompt, and custom encoders without a version.
Published vectors are left out because they need a download.
"""

from tests.released.program import FILE

ON_A_TABLE = f"tasks=[reviews.csv] {FILE}"
WORDS = "encoder.unknown_words=recase encoder.max_tokens=9"

# The keys without which a config group's option cannot be planned.
NEEDED = {
    "encoder=custom": "encoder._target_=my_models.Letters",
    "encoder=elmo": "encoder.options=elmo.json encoder.checkpoint=elmo.hdf5",
    "encoder=hub": "encoder.model=model",
    "encoder=infersent": "encoder.checkpoint=infersent/infersent.safetensors vectors=demo",
    "encoder=precomputed": "encoder.model=ST-LN encoder.sentences=sentences.txt "
    "encoder.features=features.npy",
    "vectors=file": "vectors.path=vectors.txt",
    "vectors=hub": "vectors.model=model",
    "data=senteval": "data.root=data tasks=[CR]",
    "evaluator=senteval": "evaluator.path=original data=senteval data.root=data tasks=[CR]",
    "vectors=auto": "tasks=[CR]",
}

_ON_A_TABLE = [
    "encoder=boe,tfidf,sif,borep,dan,randlstm,esn,randtransformer " + WORDS,
    "encoder=boe,borep pooling=mean,max,sum,min,last,hier",
    "init=heuristic,uniform,normal,orthogonal,he,xavier",
    "encoder=boe,borep,sif dim=8 seed=0,1111",
    "encoder=borep,dan,randlstm,randtransformer init=normal,he encoder.normal_std=0.1",
    "encoder=borep encoder.relu=true encoder.positions=true",
    "encoder=dan encoder.layers=3 encoder.activation=relu",
    "encoder=randlstm encoder.pool_padding=sorted,length,shuffled",
    "encoder=esn pooling=max encoder.spectral_radius=1 encoder.sparsity=0 encoder.input_scale=0.2 "
    "encoder.radius_before_sparsity=true encoder.activation=relu,tanh encoder.leak_rate=0.5 "
    "encoder.concat_input=true",
    "encoder=randtransformer encoder.layers=2 encoder.heads=4 encoder.positions=false",
    "encoder=sif encoder.smoothing=0.01 encoder.components=0",
    "encoder=squares encoder.scale=1.0,2 --config-dir conf",
    "encoder=infersent encoder.weights=random dim=8,4096",
    "encoder=infersent encoder.checkpoint=infersent.pkl encoder.version=1,2 "
    "encoder.pool_padding=auto,null",
    "encoder=elmo encoder.weights=random",
    f"encoder=elmo {NEEDED['encoder=elmo']} encoder.layers=top,concat,[0.2,0.3,0.5] pooling=max",
    "encoder=hub encoder.model=model encoder.weights=random "
    "encoder.keep_word_embeddings=false,true",
    "encoder=hub encoder.model=model pooling=null,max encoder.layer=0,-1",
    "encoder=hub encoder.model=model encoder.first_token=false,true encoder.prefix=query",
    "encoder=custom encoder._target_=my_models.Letters encoder.args.alphabet=aeiou,xyz",
    "encoder=custom encoder._target_=my_models.Lengths encoder.version=2 dim=5",
    "encoder=boe,borep,sif project_to=32",
    "encoder=hub encoder.model=model project_to=32",
    "vectors.stands_for=glove",
    "tf32=true protocol=paper,prototyping protocol.nhid=0,50",
    "protocol.standardise=true protocol=paper,prototyping",
    "protocol.usepytorch=false",
    "protocol.nhid=50 protocol.dropout=0.1 protocol.kfold=3 protocol.batch_size=8 "
    "protocol.tenacity=1 protocol.epoch_size=1 protocol.max_epoch=9",
    "\"protocol.optim=adagrad,'sgd,lr=0.1'\"",
    "device=cpu memory_gb=3 launcher=local launcher.workers=1",
]
SWEEPS = [
    *(f"{ON_A_TABLE} {keys}" for keys in _ON_A_TABLE),
    f"tasks=[pairs.jsonl,tickets.yaml] {FILE}",
    "tasks=[reviews.csv] vectors=random vectors.dim=8 vectors.init=normal,xavier,heuristic "
    "vectors.normal_std=0.1 vectors.heuristic=normal",
    "tasks=[reviews.csv] vectors=hub vectors.model=model vectors.std=null,1",
    "",
    "tasks=probing data.rows=100",
    "experiment=widths --config-dir conf",
    "experiment=demo seed=10 dim=64 tasks=[TREC]",
]


def choosing(option):
    """The shortest sweep with one option of a config group, such as `encoder=esn`."""
    words = [*ON_A_TABLE.split(), option, *NEEDED.get(option, "").split()]
    keys = dict(word.split("=") for word in words)
    if keys["vectors"] != "file":
        del keys["vectors.path"]
    return keys


def as_line(keys):
    return " ".join(f"{key}={value}" for key, value in keys.items())
