"""A checkpointed model must be indistinguishable from the plain one, but for its memory."""

import copy
import gc
import itertools
from contextlib import nullcontext
from dataclasses import dataclass

import pytest
import torch
from torch import nn

from cubake import rotor
from cubake.rotor.plan import keep_everything
from helpers import ROOT

WIDTH = 16


pytestmark = pytest.mark.usefixtures("quiet_torch")


class Apply(nn.Module):
    def __init__(self, function, *layers):
        super().__init__()
        self.function, self.layers = function, nn.ModuleList(layers)

    def forward(self, value):
        return self.function(value, *self.layers)


class RunningScale(nn.Module):
    """Reads the buffers that it updates, one in place and one by assignment."""

    def __init__(self):
        super().__init__()
        self.register_buffer("scale", torch.ones(1, WIDTH))
        self.register_buffer("calls", torch.zeros(1, 1))

    def forward(self, x):
        self.scale.mul_(0.9).add_(x.detach().abs().mean(0))
        self.calls = self.calls + 1
        return x * (self.scale / self.calls)


class Masked(nn.Module):
    """Leaves its buffer alone while it is measured."""

    def __init__(self):
        super().__init__()
        self.register_buffer("mask", torch.ones(1, WIDTH))
        self.update = lambda mask: mask

    def forward(self, x):
        self.mask = self.update(self.mask)
        return (x + self.mask).tanh()


class KeepsAnAttribute(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.slope = x.cos()
        return x.sin()

    @staticmethod
    def backward(ctx, gradient):
        return gradient * ctx.slope


def linear():
    return nn.Linear(WIDTH, WIDTH)


def repeat(make, times=5):
    return [layer for _ in range(times) for layer in make()]


def mix(value, layer):
    x, (skip, mask), name = value
    return layer(x).tanh() * mask + skip, [skip, mask], name


def attend(x, attention):
    x = x.view(-1, 8, WIDTH)
    return attention(x).flatten(0, 1)


MODELS = {
    "dropout": lambda: repeat(lambda: [linear(), nn.GELU(), nn.Dropout(0.3)]),
    "batch norm": lambda: repeat(
        lambda: [linear(), nn.BatchNorm1d(WIDTH), nn.Tanh(), nn.BatchNorm1d(WIDTH, momentum=None)]
    ),
    "buffers": lambda: repeat(
        lambda: [nn.utils.parametrizations.spectral_norm(linear()), RunningScale(), nn.Tanh()]
    ),
    "in place": lambda: [
        nn.LeakyReLU(0.5, inplace=True),
        *repeat(lambda: [linear(), nn.Dropout(0.2, inplace=True), nn.ELU(inplace=True)]),
    ],
    "in place through views": lambda: [
        linear(),
        *repeat(
            lambda: [
                nn.Identity(),
                Apply(lambda x: x.view(-1, WIDTH)),
                nn.Dropout(0.1, inplace=True),
                Apply(lambda x, layer: layer(x.mul_(2).sin()), linear()),
            ]
        ),
    ],
    "in place beside a view": lambda: repeat(
        lambda: [
            Apply(lambda x, layer: (y := layer(x), y[:, :1]), linear()),
            nn.Identity(),
            Apply(lambda pair, layer: layer(pair[0].relu_()) + pair[1], linear()),
            nn.Tanh(),
        ]
    ),
    "noise saved before it is drawn": lambda: repeat(lambda: [linear(), nn.RReLU(), nn.Tanh()]),
    "frozen": lambda: [
        *repeat(lambda: [linear().requires_grad_(False), nn.Dropout(0.1), nn.Tanh()], 2),
        *repeat(lambda: [linear(), nn.Tanh(), linear().requires_grad_(False)]),
    ],
    "tuples": lambda: [
        Apply(lambda x, layer: (x, (layer(x), x > 0), "name"), linear()),
        *repeat(lambda: [Apply(mix, linear())], 10),
        Apply(lambda value: {"sum": value[0] + value[1][0], "unused": value[0].exp()}),
        Apply(lambda value: value["sum"]),
    ],
    "shared and nested": lambda: [nn.Sequential(linear(), nn.Sequential(nn.Tanh()))] * 10,
    "custom function": lambda: repeat(lambda: [linear(), Apply(KeepsAnAttribute.apply), nn.Tanh()]),
    "attention": lambda: repeat(
        lambda: [Apply(attend, nn.TransformerEncoderLayer(WIDTH, 2, 32, batch_first=True))]
    ),
}


def build(name, device="cpu", rows=256):
    model = nn.Sequential(*MODELS[name](), nn.Linear(WIDTH, 1)).to(device)
    return model, torch.randn(rows, WIDTH, device=device)


def budgets(profile):
    least, most = rotor.smallest_budget(profile.chain), keep_everything(profile.chain).peak
    assert least < most
    return [least, (2 * least + most) // 3, most]


def budgets_for(name, profile):
    """The largest recomputes nothing, so a few models are enough for it."""
    return budgets(profile)[: 3 if name in ("dropout", "in place", "tuples") else 2]


def tightest(model, sample):
    profile = rotor.measure(model, sample)
    return rotor.checkpointed(copy.deepcopy(model), sample, budgets(profile)[0], profile=profile)


def train(model, sample, context=nullcontext):
    """Everything that two steps leave behind."""
    torch.manual_seed(1)
    sample = sample.detach().requires_grad_(sample.requires_grad)
    outputs = []
    for _ in range(2):
        with context():
            outputs.append(model(sample.clone()))
        outputs[-1].float().square().mean().backward()
    gradients = {name: weight.grad for name, weight in model.named_parameters()}
    next_random = torch.rand(3, device=sample.device)
    return outputs, sample.grad, gradients, dict(model.state_dict()), next_random


def assert_same(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


@pytest.mark.parametrize("autocast", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_training_is_bit_for_bit_the_same(name, autocast, device):
    def context():
        # With the cache, the plain model adds up a shared weight's gradients in bfloat16.
        cache = name != "shared and nested"
        return torch.autocast(device, torch.bfloat16, enabled=autocast, cache_enabled=cache)

    model, sample = build(name, device)
    sample.requires_grad_(name == "dropout")
    with context():
        profile = rotor.measure(model, sample)
    expected = train(copy.deepcopy(model), sample, context)
    for budget in budgets_for(name, profile):
        planned = rotor.checkpointed(copy.deepcopy(model), sample, budget, profile=profile)
        assert_same(train(planned, sample, context), expected)
        assert planned.profile is profile
        assert ("Fck" in str(planned.plan.operations)) == (budget != budgets(profile)[-1])


def allocator_peak(step, device):
    """From the allocator itself, not from the meters under test."""
    if device == "cuda":
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        step()
        return torch.cuda.max_memory_allocated() - before
    with torch.autograd.profiler.profile(profile_memory=True) as profiler:
        step()
    events = [event for event in profiler.kineto_results.events() if event.name() == "[memory]"]
    events.sort(key=lambda event: event.start_ns())
    return max(itertools.accumulate(event.nbytes() for event in events))


@pytest.mark.parametrize("name", MODELS)
def test_the_peak_is_within_the_plan_and_near_it(name, device):
    model, sample = build(name, device, rows=8192)
    profile = rotor.measure(model, sample)
    for budget in budgets_for(name, profile):
        planned = rotor.checkpointed(model, sample, budget, profile=profile)

        def steps(planned=planned):
            # A second step runs beside the first's graph, which must hold nothing by then.
            for _ in range(1 if name == "custom function" else 2):
                loss = planned(sample.clone()).square().mean()
                loss.backward()

        planned(sample.clone()).square().mean().backward()  # Gradients and workspaces stay.
        gc.disable()
        try:
            peak = allocator_peak(steps, device)
        finally:
            gc.enable()
        # On the CPU, operators' own scratch and the generator's states are not in the plan.
        unseen = sample.nbytes * (1 if name == "batch norm" else 1 / 4) * (device == "cpu")
        assert planned.plan.peak / 3 < peak <= planned.plan.peak + unseen
        assert planned.plan.peak <= budget


def test_layers_run_as_often_as_the_plan_says(capsys):
    model, sample = build("dropout")
    planned = tightest(model, sample)
    for i, layer in enumerate(planned.children()):
        layer.register_forward_pre_hook(lambda *_, i=i: print(i))
    planned(sample).sum().backward()
    calls = [*map(int, capsys.readouterr().out.split())]
    assert calls == [int(op.split()[1]) for op in planned.plan.operations if op[0] == "F"]


def test_measuring_leaves_no_trace(device):
    layers = [*MODELS["in place"](), *MODELS["batch norm"](), *MODELS["buffers"]()]
    model, sample = nn.Sequential(*layers).to(device), torch.randn(64, WIDTH, device=device)
    before = copy.deepcopy((model.state_dict(), sample))
    torch.manual_seed(2)
    expected = torch.rand(3, device=device)
    torch.manual_seed(2)
    with torch.no_grad():
        rotor.checkpointed(model, sample, "1GiB")
    assert_same((model.state_dict(), sample), before)
    assert_same(torch.rand(3, device=device), expected)
    assert all(weight.grad is None for weight in model.parameters())


def test_it_is_the_same_model():
    model, sample = build("shared and nested")
    model.register_buffer("own", torch.ones(1))
    model.register_forward_hook(lambda module, inputs, output: output + 1)
    planned = rotor.checkpointed(model, sample, "1MiB")
    assert list(planned.state_dict()) == list(model.state_dict())
    assert all(a is b for a, b in zip(planned.parameters(), model.parameters()))
    assert (len(planned), list(planned), planned[-1]) == (len(model), list(model), model[-1])
    with torch.no_grad():
        assert_same(planned(sample), model(sample))


def test_a_copy_trains_its_own_weights():
    model, sample = build("batch norm")
    planned = tightest(model, sample)
    planned(sample)
    planned.load_state_dict(model.state_dict())
    assert_same(train(copy.deepcopy(planned), sample), train(model, sample))
    assert all(weight.grad is None for weight in planned.parameters())


def test_a_saved_profile_needs_no_measuring(tmp_path, capsys):
    model, sample = build("in place")
    rotor.measure(model, sample).save(tmp_path / "profile.json")
    profile = rotor.Profile.load(tmp_path / "profile.json")
    model[-1].register_forward_hook(lambda *_: print("ran"))
    rotor.checkpointed(model, sample, budgets(profile)[0], profile=profile)(sample)
    assert capsys.readouterr().out == "ran\n"
    with pytest.raises(ValueError, match="another model"):
        rotor.checkpointed(model[1:], sample, "1GiB", profile=profile)
    profile = rotor.measure(nn.Sequential(Apply(torch.sin), RunningScale()), sample)
    with pytest.raises(ValueError, match=r"no buffer '1\.scale'"):
        rotor.checkpointed(nn.Sequential(linear(), linear()), sample, "1GiB", profile=profile)


def test_measures_again_only_for_a_larger_input_or_another_mode():
    model, sample = build("dropout")
    first = rotor.measure(model, sample)
    planned = rotor.checkpointed(model, sample, budgets(first)[1], profile=first)
    planned(sample[:100])
    assert planned.profile is first
    planned.eval()(sample)
    assert planned.profile is not first
    planned.train()(sample)
    assert planned.profile is first
    large = sample.repeat(8, 1)
    with pytest.warns(UserWarning, match="smallest budget that works"):
        assert_same(train(copy.deepcopy(planned), large), train(model, large))


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model.get_submodule("3").requires_grad_(False),
        lambda model: model.get_submodule("2").eval(),
        lambda model: setattr(model, "1", nn.Tanh()),
        lambda model: setattr(model.get_submodule("3"), "bias", None),
        lambda model: model.add_module("last", nn.Tanh()),
    ],
)
def test_a_change_between_steps_is_followed(change):
    model, sample = build("dropout")
    first = rotor.measure(model, sample)
    planned = rotor.checkpointed(copy.deepcopy(model), sample, budgets(first)[1], profile=first)
    planned(sample)
    change(planned)
    change(model)
    assert_same(train(planned, sample), train(model, sample))
    assert planned.profile is not first


def test_autograd_in_its_other_uses():
    def use(model):
        torch.manual_seed(1)
        x = sample.detach().requires_grad_()
        first, second = model(x).sum(), model(2 * x).sum()
        (slope,) = torch.autograd.grad(first, x, create_graph=True)
        total = first + second + slope.square().sum()
        total.backward(retain_graph=True)
        total.backward()
        return x.grad, [weight.grad for weight in model.parameters()]

    model, sample = build("dropout")
    assert_same(use(tightest(model, sample.requires_grad_())), use(model))


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_torchscript_layers():
    def scripted():
        return torch.jit.script(nn.Sequential(nn.Linear(WIDTH, WIDTH, bias=False), nn.Tanh()))

    model = nn.Sequential(*repeat(lambda: [scripted(), nn.Dropout(0.1)]))
    sample = torch.randn(256, WIDTH)
    profile = rotor.measure(model, sample)
    expected = train(model, sample)
    model.zero_grad()
    planned = rotor.checkpointed(model, sample, budgets(profile)[0], profile=profile)
    assert_same(train(planned, sample), expected)


def test_weights_that_are_lent_for_the_forward():
    def use(model):
        torch.manual_seed(1)
        lent = {name: (2 * w).detach().requires_grad_() for name, w in model.named_parameters()}
        torch.func.functional_call(model, lent, sample).sum().backward()
        return [weight.grad for weight in lent.values()], dict(model.state_dict())

    model, sample = build("dropout")
    assert_same(use(tightest(model, sample)), use(model))


def test_a_buffer_that_starts_to_change_after_measuring():
    def use(model, update):
        for layer in model[1::2]:
            layer.update = update
        (model(sample).sum() + model(sample).sum()).backward()
        return [weight.grad for weight in model.parameters()], dict(model.state_dict())

    model = nn.Sequential(*repeat(lambda: [linear(), Masked()]))
    sample = torch.randn(256, WIDTH)
    planned = tightest(model, sample)
    assert_same(use(planned, torch.sin), use(model, torch.sin))
    with pytest.raises(RuntimeError, match=r"a buffer of layer \d was modified in place"):
        use(planned, torch.sin_)


@pytest.mark.parametrize(
    "layer", [lambda on: nn.BatchNorm1d(WIDTH, track_running_stats=on), lambda on: nn.ELU(1, on)]
)
def test_the_profile_of_a_model_that_writes_less_is_not_used(layer):
    other, model = (nn.Sequential(*repeat(lambda: [linear(), layer(on)])) for on in (False, True))  # noqa: B023
    sample = torch.randn(256, WIDTH)
    profile = rotor.measure(other, sample)
    with pytest.warns(UserWarning, match="does not match this Sequential"):
        planned = rotor.checkpointed(
            copy.deepcopy(model), sample, budgets(profile)[1], profile=profile
        )
    assert planned.profile is not profile
    assert_same(train(planned, sample), train(model, sample))


def test_a_size_that_was_chosen_for_a_smaller_sample_still_trains():
    model, sample = nn.Sequential(linear(), nn.Tanh(), linear()), torch.randn(256, WIDTH)
    profile = rotor.measure(model, sample[:8])
    with pytest.warns(UserWarning) as caught:
        planned = rotor.checkpointed(model, sample, rotor.smallest_budget(profile), profile=profile)
    assert "shapes" in str(caught[0].message) and "smallest budget" in str(caught[1].message)
    assert planned.profile.shapes == ((256, WIDTH),)


def test_a_measured_loss_replaces_the_guess():
    model, sample = nn.Sequential(linear(), nn.Tanh(), linear()), torch.randn(512, WIDTH)
    cheap, guessed, dear = (
        keep_everything(rotor.measure(model, sample, loss).chain).peak
        for loss in (torch.sum, None, lambda y: y.repeat(9, 1).exp().sum())
    )
    assert cheap < guessed < dear


def test_a_small_budget_says_what_works():
    model, sample = build("dropout")
    with pytest.raises(rotor.Infeasible, match="smallest budget that works") as error:
        rotor.checkpointed(model, sample, "1KiB")
    assert rotor.checkpointed(model, sample, error.value.smallest).plan.peak <= error.value.smallest


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda model, x: x.add_(1), "modified in place"),
        (lambda model, x: model.get_parameter("0.weight").detach().add_(1), "weights or the"),
        (lambda model, x: model.eval(), "training mode"),
        (lambda model, x: setattr(model.get_submodule("1"), "forward", torch.neg), "other tensors"),
    ],
)
def test_a_change_before_backward_is_an_error_not_a_wrong_gradient(change, complaint):
    model, sample = build("dropout")
    planned = tightest(model, sample)
    loss = planned(sample).sum()
    change(planned, sample)
    with pytest.raises(RuntimeError, match=complaint):
        loss.backward()


@dataclass
class Box:
    tensor: torch.Tensor


@pytest.mark.parametrize(
    ("model", "complaint"),
    [
        (torch.sin, "must be a torch.nn.Module"),
        (nn.Sequential(), "no layers"),
        (nn.Sequential(nn.LazyLinear(3)), "lazy"),
        (nn.Sequential(linear(), Apply(Box)), "layer 1 has tensors inside a Box"),
        (nn.Sequential(linear().to("meta")), "not on meta"),
    ],
)
def test_models_that_cannot_be_planned(model, complaint):
    with pytest.raises((TypeError, ValueError), match=complaint):
        rotor.checkpointed(model, torch.randn(4, WIDTH), "1GiB")


def test_the_example_in_the_docs(here, capsys):
    example = {}
    exec((ROOT / "docs/rotor.md").read_text().split("```")[1].removeprefix("python"), example)
    assert "Fck" in str(example["planned"].plan.operations)
    assert example["tightest"].plan.peak < example["planned"].plan.peak <= 10 << 20
    assert len(capsys.readouterr().out.splitlines()) > 5
