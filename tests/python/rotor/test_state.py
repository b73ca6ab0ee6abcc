"""A layer that remembers or draws anything trains as in the plain model, or is refused by name."""

import collections
import ctypes
import functools
import itertools
import os
import random
import threading
import time
import weakref
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn

from cubake import rotor

WIDTH = 8
calls = 0


pytestmark = pytest.mark.usefixtures("quiet_torch")


class Scaled(nn.Module):
    """Scales by what `advance` makes of its `held`."""

    def __init__(self, held, advance):
        super().__init__()
        self.held, self.advance = held, advance

    def forward(self, x):
        return (x * (1 + self.advance(self) / 16)).tanh()


class Slots:
    __slots__ = ("__private", "count")

    def step(self, _):
        self.count = getattr(self, "count", 0) + 1
        self.__private = getattr(self, "_Slots__private", 0) + self.count
        return self.__private


def count_in(owner, name="held"):
    setattr(owner, name, getattr(owner, name, 0) + 1)
    return getattr(owner, name)


def count_in_a_global(_):
    global calls
    calls += 1
    return calls


def counting_closure():
    count = 0

    def advance(_):
        nonlocal count
        count += 1
        return count

    return advance


def grow(layer):
    layer.held.append(1)
    return len(layer.held)


def rotate(layer):
    layer.held.move_to_end(first := next(iter(layer.held)))
    return first


def register(layer):
    if not hasattr(layer, "late"):
        layer.register_buffer("late", torch.rand(()))
    return layer.late


def write_through_data(layer):
    layer.held.data += 1
    return layer.held[0].item()


OWNER = nn.Module()
LAYERS = {
    "number": lambda: Scaled(0, count_in),
    "new attribute": lambda: Scaled(None, lambda layer: count_in(layer, "new")),
    "class": lambda: type("Own", (Scaled,), {})(0, lambda layer: count_in(type(layer), "count")),
    "list": lambda: Scaled([], grow),
    "deque": lambda: Scaled(collections.deque(maxlen=3), grow),
    "order of a dict": lambda: Scaled(collections.OrderedDict.fromkeys(range(7)), rotate),
    "nested": lambda: Scaled({"a": (SimpleNamespace(),)}, lambda s: count_in(s.held["a"][0])),
    "weak reference": lambda: Scaled(weakref.ref(OWNER), lambda layer: count_in(layer.held())),
    "thread's own": lambda: Scaled(threading.local(), lambda layer: count_in(layer.held)),
    "slots": lambda: Scaled(None, Slots().step),
    "tensor": lambda: Scaled((torch.zeros(()),), lambda layer: layer.held[0].add_(1).clone()),
    "tensor's data": lambda: Scaled(torch.zeros(50_000), write_through_data),
    "array": lambda: Scaled(np.zeros(1), lambda layer: layer.held.__iadd__(1).item()),
    "late buffer": lambda: Scaled(None, register),
    "closure": lambda: Scaled(None, counting_closure()),
    "global": lambda: Scaled(None, count_in_a_global),
    "random": lambda: Scaled(None, lambda _: random.gauss(0, 1)),
    "own random": lambda: Scaled(random.Random(1).random, lambda layer: layer.held()),
    "numpy": lambda: Scaled(None, lambda _: np.random.randn()),
    "numpy's state": lambda: Scaled(np.random.RandomState(1), lambda layer: layer.held.randn()),
    "numpy's generator": lambda: Scaled(np.random.default_rng(1), lambda s: s.held.normal()),
    "torch's generator": lambda: Scaled(
        torch.Generator().manual_seed(1), lambda layer: torch.rand(1, generator=layer.held)
    ),
}


def seeded(make_layer):
    global calls
    calls = OWNER.held = 0
    for seed in (random.seed, np.random.seed, torch.manual_seed):
        seed(0)
    layers = [layer for _ in range(5) for layer in (nn.Linear(WIDTH, WIDTH), make_layer())]
    return nn.Sequential(*layers), torch.randn(512, WIDTH)


def tightest(model, sample):
    profile = rotor.measure(model, sample)
    planned = rotor.checkpointed(
        model, sample, rotor.smallest_budget(profile.chain), profile=profile
    )
    assert "Fck" in str(planned.plan.operations)
    return planned


def train(model, sample):
    """A step, then one with two forwards. A last output shows the state that they left."""
    model(sample).square().mean().backward()
    (model(sample).sum() + model(2 * sample).sum()).backward()
    with torch.no_grad():
        last = model(sample)
    gradients = [weight.grad for weight in model.parameters()]
    return last, gradients, dict(model.state_dict()), random.random(), np.random.rand()


def assert_trains_plainly(make):
    expected = train(*make())
    model, sample = make()
    torch.testing.assert_close(train(tightest(model, sample), sample), expected, rtol=0, atol=0)


@pytest.mark.parametrize("name", LAYERS)
def test_state_is_replayed_and_measuring_leaves_it_alone(name):
    assert_trains_plainly(lambda: seeded(LAYERS[name]))


class Skip(nn.Module):
    """Hands an activation to a later layer through a list that they share."""

    def __init__(self, stack, pushes):
        super().__init__()
        self.stack, self.pushes = stack, pushes

    def forward(self, x):
        if self.pushes:
            self.stack.append(x.sin())
            return x.tanh()
        return (x * self.stack.pop()).tanh()


def test_layers_that_share_a_list_of_activations():
    def make():
        stack, roles = [], iter([True, True, False, False, True])
        return seeded(lambda: Skip(stack, next(roles)))

    assert_trains_plainly(make)


class Counts(nn.Module):
    def __init__(self):
        super().__init__()
        self.steps = 0

    def forward(self, x):
        self.steps += 1
        return x * self.steps


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_an_attribute_in_torchscript():
    assert_trains_plainly(lambda: seeded(lambda: torch.jit.script(Counts())))


def test_an_attribute_that_is_set_before_the_backward():
    def use(model, sample):
        loss = model(sample).sum()
        for layer in model[1::2]:
            layer.p = 0.9
        loss.backward()
        return model[0].weight.grad, model[1].p

    expected = use(*seeded(nn.Dropout))
    model, sample = seeded(nn.Dropout)
    torch.testing.assert_close(use(tightest(model, sample), sample), expected, rtol=0, atol=0)


def test_measuring_puts_back_a_weight_that_a_layer_clamps():
    model = nn.Sequential(nn.Embedding(9, WIDTH, max_norm=1), nn.Tanh())
    before = model[0].weight.detach().clone()
    rotor.measure(model, torch.arange(9))
    assert torch.equal(model[0].weight, before)


def hooked():
    layer, count = nn.Tanh(), itertools.count(1)
    layer.register_forward_hook(lambda _, __, output: output.roll(next(count), 0))
    return layer


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (lambda: Scaled(itertools.count(), lambda s: next(s.held) // 99), r"an iterator \(held\)"),
        (lambda: Scaled(None, lambda _: time.perf_counter_ns() % 999_983 / 1e5), "other values"),
        (lambda: Scaled(None, lambda _: np.random.default_rng().random()), "other values"),
        (hooked, r"an iterator \(a variable"),
        (
            lambda: Scaled(nn.Parameter(torch.ones(1)), lambda s: s.held.data.add_(1) * 0),
            "a weight each time",
        ),
        (
            lambda: Scaled(torch.zeros(5 << 20), lambda layer: layer.held.add_(1)[0].item()),
            r"\(held\) that is too large",
        ),
    ],
)
def test_what_cannot_be_turned_back_is_refused_by_name(make, complaint):
    with pytest.raises((TypeError, ValueError, RuntimeError), match=f"layer 1 .*{complaint}"):
        rotor.measure(*seeded(make))


class Surrogate(nn.Module):
    """Only its gradient depends on the environment."""

    def forward(self, x):
        y = (x * float(os.environ["SCALE"])).tanh()
        return x.detach() + (y - y.detach())


def one_element(x):
    return x.index_put(
        (torch.tensor(99), torch.tensor(3)), torch.tensor(float(os.environ["SCALE"]))
    )


class OneElement(nn.Module):
    def forward(self, x):
        return one_element(x.tanh())


@pytest.mark.parametrize("kind", [Surrogate, OneElement])
def test_a_recomputation_with_other_values_is_an_error(kind, monkeypatch):
    monkeypatch.setenv("SCALE", "1")
    model, sample = seeded(kind)
    loss = tightest(model, sample)(sample).sum()
    monkeypatch.setenv("SCALE", "1.01")
    with pytest.raises(RuntimeError, match=r"layer \d gave other values"):
        loss.backward()


class Reversal(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, factor):
        ctx.factor = factor
        return x.clone()

    @staticmethod
    def backward(ctx, gradient):
        return -ctx.factor * gradient, None


class Reversed(Scaled):
    def forward(self, x):
        return Reversal.apply(x, 1 + self.advance(self) / 16).tanh()


class Damped(Scaled):
    def forward(self, x):
        y, divisor = x.tanh(), 1 + self.advance(self) / 16
        if y.requires_grad:
            y.register_hook(lambda gradient: gradient / divisor)
        return y


def count_in_the_environment(_):
    os.environ["STEPS"] = str(steps := int(os.environ["STEPS"]) + 1)
    return steps


@pytest.mark.parametrize("kind", [Reversed, Damped])
def test_a_counter_in_the_environment_that_only_the_backward_shows(kind, monkeypatch):
    def make():
        monkeypatch.setenv("STEPS", "0")
        return seeded(lambda: kind(None, count_in_the_environment))

    assert_trains_plainly(make)
    assert os.environ["STEPS"] == "20"


@pytest.mark.parametrize("place", ["forward", "backward", "weight"])
def test_the_state_of_a_hook(place):
    def make():
        layer, advance = nn.Linear(WIDTH, WIDTH), counting_closure()

        def damp(_, __, output):
            divisor = advance(None)
            if output.requires_grad:
                output.register_hook(lambda gradient: gradient / divisor)

        if place == "forward":
            layer.register_forward_hook(damp)
        elif place == "backward":
            layer.register_full_backward_pre_hook(lambda _, given: (given[0] / advance(None),))
        else:
            layer.weight.register_hook(lambda gradient: gradient / advance(None))
        return layer

    assert_trains_plainly(lambda: seeded(make))


def take_one(layer):
    for value in layer.held:
        return value // 99


@pytest.mark.parametrize("kind", [Reversed, Damped])
@pytest.mark.parametrize(
    ("held", "advance", "complaint"),
    [
        (lambda: itertools.count().__next__, lambda s: s.held() // 99, "an iterator"),
        (lambda: functools.partial(next, itertools.count()), lambda s: s.held(), "an iterator"),
        (lambda: iter(range(99)), take_one, "type range_it"),
        (lambda: (i for i in itertools.count()), take_one, r"type generator \(held\)"),
        (ctypes.c_int, lambda s: count_in(s.held, "value") // 99, "type c_int"),
        (lambda: None, lambda _: np.random.default_rng().random(), "other values"),
    ],
)
def test_hidden_state_that_only_the_backward_shows_is_refused(kind, held, advance, complaint):
    with pytest.raises((TypeError, ValueError), match=f"layer 1 .*{complaint}"):
        rotor.measure(*seeded(lambda: kind(held(), advance)))


def test_hidden_state_is_refused_under_a_profile_that_never_saw_it():
    model, sample = seeded(lambda: Reversed([0], take_one))
    planned = tightest(model, sample)
    for layer in model[1::2]:
        layer.held = itertools.count()
    with pytest.raises(TypeError, match=r"layer \d changes an object of type count"):
        planned(sample).sum().backward()


def test_objects_that_only_fill_a_cache_are_allowed():
    def use(layer):
        path, normal, cached = layer.held
        return len(str(path)) + normal.sample().item() + cached(3)

    def held():
        return Path("a", "b"), torch.distributions.Bernoulli(0.5), functools.cache(abs)

    assert_trains_plainly(lambda: seeded(lambda: Scaled(held(), use)))
