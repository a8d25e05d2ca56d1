"""Each encoder's equations, one sentence at a time."""

import numpy as np
import torch


def pool(states, pooling):
    windows = [states[start : start + 5].mean(0) for start in range(max(1, len(states) - 4))]
    return {
        "mean": states.mean(0),
        "max": states.max(0),
        "sum": states.sum(0),
        "min": states.min(0),
        "last": states[-1],
        "hier": np.max(windows, axis=0),
    }[pooling]


def embed(vectors, tokens):
    words = np.zeros((max(1, len(tokens)), vectors.dim), "f4")
    for place, word in enumerate(tokens):
        if word in vectors:
            words[place] = vectors[word]
    return words


def torch_lstm(encoder):
    lstm = torch.nn.LSTM(encoder.vectors.dim, encoder.dim // 2, bidirectional=True)
    state, weights = {}, encoder.state()
    for direction, suffix in (("forward", "l0"), ("backward", "l0_reverse")):
        state[f"weight_ih_{suffix}"] = weights[f"{direction}/input"]
        state[f"weight_hh_{suffix}"] = weights[f"{direction}/recurrent"]
        state[f"bias_ih_{suffix}"] = weights[f"{direction}/bias"]
        state[f"bias_hh_{suffix}"] = torch.zeros_like(weights[f"{direction}/bias"])
    lstm.load_state_dict(state)
    return lstm.requires_grad_(False)


def lstm_features(encoder, tokens):
    states = torch_lstm(encoder)(torch.from_numpy(embed(encoder.vectors, tokens)))[0].numpy()
    forward, backward = np.split(states, 2, axis=1)
    return np.concatenate([pool(forward, encoder.pooling), pool(backward[::-1], encoder.pooling)])


def esn_features(encoder, tokens):
    activation = {"none": lambda x: x, "relu": lambda x: np.maximum(x, 0), "tanh": np.tanh}
    words, halves = embed(encoder.vectors, tokens), []
    weights = {name: tensor.double().numpy() for name, tensor in encoder.state().items()}
    for direction, read in (("forward", words), ("backward", words[::-1])):
        inputs, recurrent = weights[f"{direction}/input"], weights[f"{direction}/recurrent"]
        if encoder.activation != "tanh" and not encoder.concat_input:  # kept at scale 1
            inputs = inputs * encoder.input_scale
        assert 0.9 * encoder.input_scale < abs(inputs).max() <= encoder.input_scale * 1.0001
        state, states = np.zeros(len(recurrent)), []
        for word in read:
            new = activation[encoder.activation](inputs @ word + recurrent @ state)
            state = (1 - encoder.leak_rate) * state + encoder.leak_rate * new
            states.append(np.concatenate([state, word]) if encoder.concat_input else state)
        halves.append(pool(np.array(states), encoder.pooling))
    return np.concatenate(halves)
