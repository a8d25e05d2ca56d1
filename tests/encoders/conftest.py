import pytest
import torch


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory, sentences):
    """The folder of a plain Transformers model, with every weight away from its initial value."""
    transformers = pytest.importorskip("transformers")
    folder = tmp_path_factory.mktemp("models") / "tiny"
    words = sorted({word.lower() for sentence in sentences for word in sentence})
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    sizes = {"hidden_size": 8, "intermediate_size": 8, "max_position_embeddings": 32}
    config = transformers.BertConfig(
        vocab_size=len(pieces), num_hidden_layers=2, num_attention_heads=2, **sizes
    )
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        model = transformers.BertModel(config)
        for weight in model.parameters():
            weight.data.normal_(0.1, 0.5)
    model.save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(pieces))
    transformers.BertTokenizerFast.from_pretrained(folder).save_pretrained(folder)
    return folder
