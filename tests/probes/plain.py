"""SentEval's protocol with one model at a time, in plain PyTorch: slow, and plainly right."""

import copy
from functools import partial

import numpy as np
import torch
from scipy.stats import pearsonr
from sklearn.model_selection import StratifiedKFold

from untrained.probes.protocol import parse_optimiser

L2_VALUES = [1e-5, 1e-4, 1e-3, 1e-2]


def fit(x, y, dev, l2, protocol, seed, classes):
    """Returns the best dev score and a function that predicts. No `classes` means relatedness."""
    generator = np.random.RandomState(seed)
    if dev is None:
        order, cut = generator.permutation(len(x)), int(0.05 * len(x))
        x, y, dev = x[order[cut:]], y[order[cut:]], (x[order[:cut]], y[order[:cut]])
    mean, deviation = 0, 1
    if protocol.standardise:
        mean, deviation = x.mean(0), x.std(0, correction=0)
        deviation[deviation == 0] = 1
        x = (x - mean) / deviation
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        model = torch.nn.Sequential(torch.nn.Linear(x.shape[1], protocol.nhid or classes or 5))
        if protocol.nhid:
            model.extend([torch.nn.Sigmoid(), torch.nn.Linear(protocol.nhid, classes)])
    model.to(x.device)
    kind, options = parse_optimiser(protocol.optim)
    optimiser = kind(model.parameters(), **options)
    optimiser.param_groups[0]["weight_decay"] = l2
    targets = (torch.from_numpy(y) if classes else spread(y)).to(x.device)

    @torch.no_grad()
    def predict(model, rows, as_logits=False):
        logits = model((rows - mean) / deviation).cpu()
        if as_logits:
            return logits.numpy()
        return logits.argmax(1).numpy() if classes else logits.softmax(1).numpy() @ np.arange(1, 6)

    best, misses, epochs = -1, 0, 0
    while misses <= protocol.tenacity and epochs <= protocol.max_epoch:
        for _ in range(protocol.epoch_size):
            order = torch.as_tensor(generator.permutation(len(x)), device=x.device)
            for batch in order.split(protocol.batch_size):
                logits = model(x[batch])
                if classes:
                    loss = torch.nn.functional.cross_entropy(logits, targets[batch])
                else:
                    loss = torch.nn.functional.mse_loss(logits.softmax(1), targets[batch])
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
        epochs += protocol.epoch_size
        guesses = predict(model, dev[0])
        score = np.mean(guesses == dev[1]) if classes else pearsonr(guesses, dev[1])[0]
        if score > best:
            best, kept = score, copy.deepcopy(model)
        else:
            misses += 1
    return best, partial(predict, kept)


def spread(scores):
    targets = torch.zeros(len(scores), 7)
    for row, score in enumerate(scores):
        targets[row, int(score)] = 1 - score % 1
        targets[row, int(score) + 1] = score % 1
    return targets[:, 1:6]


def percent(accuracy):
    return round(100 * accuracy, 2)


def split(train, dev, test, protocol, seed, classes):
    """Each set is (features, labels). Returns dev and test accuracy, and test predictions."""
    fits = [fit(*train, dev, l2, protocol, seed, classes) for l2 in L2_VALUES]
    scores = [percent(score) for score, _ in fits]
    guesses = fits[np.argmax(scores)][1](test[0])
    return max(scores), percent(np.mean(guesses == test[1])), guesses


def folds(x, y, k, seed):
    for a, b in StratifiedKFold(k, shuffle=True, random_state=seed).split(x, y):
        yield (x[a], y[a]), (x[b], y[b]), b


def k_fold(train, test, protocol, seed, classes, fold_seed):
    scores = []
    for l2 in L2_VALUES:
        parts = folds(*train, protocol.kfold, fold_seed)
        scores.append(
            percent(np.mean([fit(*a, b, l2, protocol, seed, classes)[0] for a, b, _ in parts]))
        )
    _, predict = fit(*train, None, L2_VALUES[np.argmax(scores)], protocol, seed, classes)
    guesses = predict(test[0])
    return max(scores), percent(np.mean(guesses == test[1])), guesses


def nested(train, protocol, seed, classes):
    scores, guesses = [], np.empty_like(train[1])
    for a, b, rows in folds(*train, protocol.kfold, 1111):
        *pair, guesses[rows] = k_fold(a, b, protocol, seed, classes, 1111)
        scores.append(pair)
    dev, test = (round(np.mean(side), 2) for side in zip(*scores, strict=True))
    return dev, test, guesses
