"""A model with its own forward trains under a plan as it does plainly, or is refused by name."""

import copy
import gc
import inspect
import io
import itertools
import json
import random
import weakref
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.checkpoint import checkpoint

from cubake import rotor
from cubake.rotor.choosing import choose, least_budget
from cubake.rotor.plan import keep_everything
from cubake.rotor.profile import Block, Choice, StageLayout
from cubake.rotor.training import budgets
from cubake.rotor.training.meters import meter_for

pytestmark = pytest.mark.usefixtures("quiet_torch", "fixed_times")

WIDTH = 8


class Layer(nn.Module):
    """Applies `inner` between two products."""

    def __init__(self, inner, held=None):
        super().__init__()
        self.up, self.down = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH)
        self.inner, self.held = inner, held
        self.register_buffer("scale", torch.ones(WIDTH))

    def forward(self, x, side, *, mask=None):
        y = self.inner(self, self.up(x) * side).tanh()
        return x + self.down(y if mask is None else y * mask)


def in_turn(model, x, side, mask):
    for layer in model.layers:
        x = layer(x, side, mask=mask)
    return x


class Net(nn.Module):
    def __init__(self, inner=lambda _, y: y.sin(), held=lambda: None, loop=in_turn, depth=3):
        super().__init__()
        self.encoder, self.head = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, 1)
        self.layers = nn.ModuleList(Layer(inner, held()) for _ in range(depth))
        self.loop = loop

    def forward(self, x, mask=None):
        return self.head(self.loop(self, x.cos(), self.encoder(x), mask))


def hidden_kernel(source, target):
    """Stands for an extension's kernel, which writes where no operator of torch shows it."""
    with torch._C._DisableTorchDispatch(), torch.no_grad():
        target.data.copy_(2 * source)
    return target


class Doubled(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, make):
        return hidden_kernel(x, make(x))

    @staticmethod
    def backward(ctx, gradient):
        return 2 * gradient, None


def count(layer, y):
    layer.held += 1
    return y * layer.held * random.random()


def read_then_update(layer, y):
    y = y + layer.scale
    layer.scale.data.mul_(0.9).add_(y.detach().mean(0))
    return y + layer.scale


def write_through_views(_, y):
    y = y + 1
    before = y + y
    y[:, :2].mul_(3)
    y.t()[3] = 0
    return before.sin() * functional.relu(y, inplace=True)


def route(layer, y):
    chosen, total = y[:, :2].argmax(1), torch.zeros_like(y)
    for number, expert in enumerate(layer.held):
        (rows,) = torch.where(chosen == number)
        total.index_add_(0, rows, expert(y[rows]))
    return total


def convolve_without_mkldnn(layer, y):
    with torch.backends.mkldnn.flags(enabled=False, allow_tf32=None):
        return layer.held(y.reshape(2, -1, WIDTH)).reshape(y.shape)


def overwrite_a_constant(_, y):
    offset = torch.from_numpy(torch.ones(WIDTH).numpy().copy())
    y = (y + offset).sin()
    return y + offset.mul_(2)


def with_skips(model, x, side, mask):
    earlier = []
    for layer in model.layers:
        earlier.append(x := layer(x, side, mask=mask))
    return x + earlier[0] * earlier[1]


def with_glue(model, x, side, mask):
    for layer in model.layers:
        x = layer(x, side, mask=mask).mul_(0.5)
    return x


def with_layer_drop(model, x, side, mask):
    for number, layer in enumerate(model.layers):
        if number < 2 or torch.rand(()) < 0.5:
            x = layer(x, side, mask=mask)
    return x


def with_one_layer(model, x, side, mask):
    for _ in range(3):
        x = model.layers[0](x, side, mask=mask)
    return x


def with_a_shared_buffer(model, x, side, mask):
    x = in_turn(model, x, side, mask)
    model.layers[0].scale.data.add_(1)
    return x


def expert():
    return nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.GELU())


def apply_held(layer, y):
    return layer.held(y)


def dropout(_, y):
    return functional.dropout(y, 0.3)


def deep():
    return Net(dropout, depth=10)


MODELS = {
    "deep, with dropout": deep,
    "own generator": lambda: Net(
        lambda layer, y: y * torch.rand(y.shape, generator=layer.held), torch.Generator
    ),
    "counter": lambda: Net(count, lambda: 0),
    "batch norm": lambda: Net(apply_held, lambda: nn.BatchNorm1d(WIDTH)),
    "spectral norm": lambda: Net(
        apply_held, lambda: nn.utils.parametrizations.spectral_norm(nn.Linear(WIDTH, WIDTH))
    ),
    "noise saved before it is drawn": lambda: Net(apply_held, nn.RReLU),
    "recurrent cell": lambda: Net(apply_held, lambda: nn.GRUCell(WIDTH, WIDTH)),
    "buffer": lambda: Net(read_then_update),
    "buffer written outside": lambda: Net(lambda s, y: y + s.scale, loop=with_a_shared_buffer),
    "another backend": lambda: Net(
        convolve_without_mkldnn, lambda: nn.Conv1d(32, 32, 5, padding=2)
    ),
    "views": lambda: Net(write_through_views),
    "constant": lambda: Net(overwrite_a_constant),
    "complex": lambda: Net(lambda _, y: (torch.fft.fft(y).conj() * y).imag),
    "experts": lambda: Net(route, lambda: nn.ModuleList([expert(), expert()])),
    "kernel in a function": lambda: Net(lambda _, y: Doubled.apply(y, torch.zeros_like)),
    "kernel on empty memory": lambda: Net(
        lambda _, y: y * hidden_kernel(y, torch.empty_like(y)).add_(1)
    ),
    "torch's checkpoint inside": lambda: Net(
        lambda _, y: checkpoint(torch.sin, y, use_reentrant=False)
    ),
    "skips": lambda: Net(loop=with_skips),
    "in place between blocks": lambda: Net(loop=with_glue),
    "layer drop": lambda: Net(loop=with_layer_drop, depth=6),
    "one layer": lambda: Net(loop=with_one_layer),
}


def inputs(rows=64):
    return torch.randn(rows, WIDTH, requires_grad=True), {"mask": torch.rand(rows, 1) > 0.2}


def train(model, sample, kwargs):
    """Everything that a step, and then one with two forwards, leave behind."""
    torch.manual_seed(1)
    random.seed(1)
    x = sample.detach().requires_grad_()
    first = model(x, **kwargs)
    first.square().mean().backward()
    (model(x, **kwargs).sum() + model(2 * x, **kwargs).sum()).backward()
    gradients = {name: weight.grad for name, weight in model.named_parameters()}
    return first, x.grad, gradients, dict(model.state_dict()), torch.rand(3), random.random()


def assert_same(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


def recomputing_all(profile):
    """The same profile, for which a budget of 1000 bytes needs blocks to be run many times."""
    count = len(profile.chain)
    x = [0, *[333] * (count - 1), 0]
    chain = replace(profile.chain, x=x, xbar=x, ftmp=[0] * count, btmp=[0] * (count + 1))
    blocks = tuple(replace(block, choices=()) for block in profile.blocks)
    return replace(profile, chain=replace(chain, xbar=[0, *[334] * count]), blocks=blocks)


@pytest.mark.parametrize("name", MODELS)
def test_training_is_bit_for_bit_the_same(name):
    model, (sample, kwargs) = MODELS[name](), inputs()
    expected = train(copy.deepcopy(model), sample, kwargs)
    profile = rotor.measure(model, sample, kwargs=kwargs)
    least, most = least_budget(profile), keep_everything(profile.chain).peak
    assert least < most
    assert all(stage.layers[0].count(".") == 1 for stage in profile.stages)
    nested = recomputing_all(profile)
    for known, budget in (profile, least), (profile, (least + most) // 2), (nested, 1000):
        planned = rotor.checkpointed(copy.deepcopy(model), sample, budget, kwargs, profile=known)
        assert_same(train(planned, sample, kwargs), expected)
        assert planned.profile is known
    assert "Fck" in str(planned.plan.operations)


@pytest.mark.parametrize("name", ["deep, with dropout", "skips", "experts"])
def test_the_peak_is_within_the_plan_and_near_it(name, device):
    model, (sample, kwargs) = MODELS[name]().to(device), inputs(4096)
    sample, mask = sample.detach().to(device), kwargs["mask"].to(device)
    profile = rotor.measure(model, (sample, mask), torch.sum)
    least, most = least_budget(profile), keep_everything(profile.chain).peak
    model(sample, mask).sum().backward()
    for budget in rotor.smallest_budget(profile.chain), least, (least + most) // 2, most:
        planned = rotor.checkpointed(model, (sample, mask), budget, profile=profile)
        with meter_for(torch.device(device)) as meter:
            for _ in range(2):  # The second runs beside the first's graph.
                loss = planned(sample.clone(), mask.clone()).sum()
                loss.backward()
        assert 0.7 * planned.plan.peak < meter.peak() <= planned.plan.peak + 64 <= budget + 64
    assert (rotor.smallest_budget(profile.chain) < least) == name.startswith("deep")


def test_another_backend_in_the_backward_is_refused(monkeypatch):
    model, (sample, kwargs) = Net(), inputs()
    profile = rotor.measure(model, sample, kwargs=kwargs)
    planned = rotor.checkpointed(model, sample, least_budget(profile), kwargs, profile=profile)
    loss = planned(sample, **kwargs).sum()
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)
    with pytest.raises(RuntimeError, match=r"block layers.\d cannot be recomputed"):
        loss.backward()


class Products(TorchDispatchMode):
    count = 0

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        self.count += func is torch.ops.aten.addmm.default
        return func(*args, **(kwargs or {}))


def test_a_block_can_keep_its_costly_results_and_drop_the_cheap_ones():
    model, (sample, _) = Net(lambda _, y: y.sin().exp().cos()), inputs(1024)
    profile = rotor.measure(model, sample)
    assert [choice.kept for choice in profile.blocks[1].choices][:2] == [(), ("addmm 1",)]
    repeated = []
    for budget in least_budget(profile), "80%":
        loss = rotor.checkpointed(model, sample, budget, profile=profile)(sample).sum()
        with Products() as products:
            loss.backward()
        repeated.append(products.count)
    assert repeated[0] >= 2 and repeated[1] == 0


@pytest.mark.parametrize("seed", range(5))
def test_the_choices_equal_an_exhaustive_search(seed, random_chain):
    chain, generator = random_chain(seed, 4, size=9, whole_times=True), random.Random(seed)
    options = [
        [(0, chain.xbar[i + 1], chain.btmp[i])]
        + [tuple(generator.randint(low, low + 9) for low in (1, chain.x[i + 1], 0)) for _ in "ab"]
        for i in range(4)
    ]
    blocks = tuple(Block((), (), tuple(Choice((), *o) for o in each[1:])) for each in options)
    profile = rotor.Profile(chain, (StageLayout(("a",)),) * 4, "", (), blocks)
    plans = []
    for picked in itertools.product(*options):
        times, xbar, btmp = zip(*picked)
        sizes = replace(chain, xbar=[chain.xbar[0], *xbar], btmp=[*btmp, chain.btmp[-1]])
        plans.append(((plan := keep_everything(sizes)).peak, plan.time + sum(times)))
    least = least_budget(profile)
    assert least == min(plans)[0] and choose(profile, least - 1) is None
    for budget in range(least, keep_everything(chain).peak + 1):
        plan = choose(profile, budget)
        assert plan.peak <= budget
        assert plan.time == min(time for peak, time in plans if peak <= budget)


def test_it_is_the_same_model_and_the_original_stays_plain():
    model, sample = Net(dropout), torch.randn(64, WIDTH)
    model.note, before = "mine", copy.deepcopy(model)
    planned = rotor.checkpointed(model, sample, "70%")
    assert (type(planned), planned.note, planned.layers) == (Net, "mine", model.layers)
    assert list(planned.state_dict()) == list(model.state_dict())
    assert inspect.signature(planned.forward) == inspect.signature(model.forward)
    assert all(weight.grad is None for weight in model.parameters())

    torch.save(planned, file := io.BytesIO())
    loaded = torch.load(io.BytesIO(file.getvalue()), weights_only=False)
    again = rotor.checkpointed(copy.deepcopy(planned), sample, "80%")
    assert loaded.plan == planned.plan != again.plan
    expected = train(before, sample, {})
    for twin in loaded, again, planned:
        assert_same(train(twin, sample, {}), expected)
    assert not any("forward" in vars(module) for module in model.modules())


def test_a_shallow_copy_runs_with_its_own_attributes():
    model, (sample, _) = Net(), inputs()
    planned = rotor.checkpointed(model, sample, "80%")
    before, other = model(sample), copy.copy(copy.copy(planned))
    other.loop = model.loop = with_skips
    for twin in other, copy.copy(other), copy.deepcopy(other):
        assert_same(twin(sample), model(sample))
    other(sample[:9], mask=torch.ones(9, 1))
    assert other.profile is not planned.profile
    assert_same(planned(sample), before)


def test_measures_again_only_for_a_larger_input_or_other_arguments():
    model, (sample, kwargs) = Net(), inputs()
    planned = rotor.checkpointed(copy.deepcopy(model), sample, "80%")
    first = planned.profile
    planned(sample[:9], mask=None)
    assert planned.profile is first
    planned(sample, **kwargs)
    assert planned.profile is not first
    large = sample.repeat(8, 1)
    with pytest.warns(UserWarning, match="smallest budget that works"):
        assert_same(train(planned, large, {}), train(model, large, {}))


class Noting(Net):
    def __init__(self):
        super().__init__()
        self.noted, self.gain = 0, 1
        self.layers[1].register_forward_hook(self.note)
        self.order, self.fails = "", False
        self.register_forward_pre_hook(self.note_start)
        self.register_full_backward_pre_hook(self.note_start)
        self.layers[0].register_full_backward_hook(self.note_gradient)

    def note(self, _, __, output):
        self.noted = self.gain * output.mean()
        if output.requires_grad:
            output.register_hook(self.note_gradient)

    def note_start(self, *_):
        self.order += "s"

    def note_gradient(self, *_):
        self.order += "g"
        assert not self.fails

    def forward(self, x):
        output, self.noted = super().forward(x) + self.noted, 0
        return output


def test_a_hook_that_is_bound_to_the_original_shares_the_attributes():
    model, (sample, _) = Noting(), inputs()
    planned = rotor.checkpointed(original := copy.deepcopy(model), sample, "90%")
    planned, original = copy.deepcopy((rotor.checkpointed(planned, sample, "80%"), original))
    planned.gain = model.gain = 3
    assert_same(train(planned, sample, {}), train(model, sample, {}))
    with torch.no_grad():
        assert_same(torch.compile(planned, backend="eager")(sample), model(sample))
    assert planned.order == model.order and "sg" in model.order
    planned.fails = True
    with pytest.raises(AssertionError):
        planned(sample).sum().backward()
    assert (original.gain, original.order) == (1, "") and "forward" not in vars(original)


def drop_layers(model, x, side, _):
    for i, layer in enumerate(model.layers):
        if random.random() >= model.rate and i not in model.skipped:
            x = model.glue(layer(x, side))
    return x


def dropping(rate, glue=lambda x: x, depth=8):
    model = Net(loop=drop_layers, depth=depth)
    model.rate, model.skipped, model.glue = rate, (), glue
    return model


def test_a_skipped_block_costs_no_memory():
    model, sample = dropping(0, depth=12), torch.randn(1024, WIDTH)
    profile = rotor.measure(model, sample)
    budget = rotor.smallest_budget(profile)
    planned = rotor.checkpointed(copy.deepcopy(model), sample, budget, profile=profile)
    peaks = []
    for skipped in (), (1, 3, 5, 7, 9), (0, 2, 3, 6, 8, 11):
        planned.skipped = model.skipped = skipped
        gradients = torch.autograd.grad(model(sample).sum(), model.encoder.weight)
        with meter_for(sample.device) as meter:
            found = torch.autograd.grad(planned(sample.clone()).sum(), planned.encoder.weight)
        assert_same(found, gradients)
        peaks.append(meter.peak())
    assert max(peaks) == peaks[0] <= budget


# The first seed skips the first five blocks, and the second one the last two.
@pytest.mark.parametrize(("seed", "glue"), [(4, torch.neg), (5, lambda x: x)])
def test_blocks_that_the_sample_skipped_are_in_the_plan(seed, glue, monkeypatch):
    model, sample = dropping(0.5, glue), torch.randn(1024, WIDTH)
    random.seed(seed)
    profile = rotor.measure(model, sample)
    assert [stage.layers[0] for stage in profile.stages] == [f"layers.{i}" for i in range(8)]
    planned = rotor.checkpointed(model, sample, least_budget(profile), profile=profile)
    with monkeypatch.context() as patch, meter_for(sample.device) as meter:
        patch.setattr(random, "random", lambda: 1)
        planned(sample.clone()).sum().backward()
    assert meter.peak() <= planned.plan.peak

    model.loop = lambda model, x, side, _: model.layers[1](model.layers[0](x, side), side)
    assert len(rotor.measure(model, sample).stages) == 2


def test_calls_that_have_nothing_to_plan_run_as_they_are():
    model, sample = Net(), torch.randn(64, WIDTH)
    planned, large = rotor.checkpointed(copy.deepcopy(model), sample, "80%"), sample.repeat(2, 1)
    with torch.autograd.graph.save_on_cpu(), pytest.warns(UserWarning, match="without its plan"):
        assert_same(train(planned, large, {}), train(model, large, {}))
    with pytest.raises(RuntimeError, match="Net cannot follow a plan under"):
        torch.vmap(planned)(sample)
    assert_same(planned.requires_grad_(False)(sample), model(sample))


def test_a_batch_that_is_an_object_is_measured_again_when_it_grows():
    class Unpacking(Net):
        def forward(self, batch):
            return super().forward(batch.x)

    planned = rotor.checkpointed(Unpacking(), SimpleNamespace(x=torch.randn(64, WIDTH)), "99%")
    planned(SimpleNamespace(x=torch.randn(66, WIDTH))).sum().backward()
    assert planned.profile.shapes == ((66, WIDTH),)


def test_batch_norm_without_weights_under_autocast():
    model, (sample, _) = Net(lambda s, y: s.held(y.bfloat16())), inputs()
    for layer in model.layers:
        layer.held = nn.BatchNorm1d(WIDTH, affine=False)
    with torch.autocast("cpu", cache_enabled=False):
        profile = rotor.measure(model, sample)
        budget = least_budget(profile)
        planned = rotor.checkpointed(copy.deepcopy(model), sample, budget, profile=profile)
        assert_same(train(planned, sample, {}), train(model, sample, {}))


def test_a_result_that_comes_back_in_another_layout_is_refused():
    class Transposing(TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            result = func(*args, **(kwargs or {}))
            return result.t().contiguous().t() if func is torch.ops.aten.tanh.default else result

    model, (sample, _) = Net(), inputs()
    profile = rotor.measure(model, sample)
    loss = rotor.checkpointed(model, sample, least_budget(profile), profile=profile)(sample).sum()
    with Transposing(), pytest.raises(RuntimeError, match=r"tanh.* another size or layout"):
        loss.backward()


def test_a_saved_profile_has_the_choices(tmp_path):
    path, (sample, _) = tmp_path / "profile.json", inputs()
    profile = rotor.measure(MODELS["batch norm"](), sample)
    profile.save(path)
    assert rotor.Profile.load(path) == profile
    with pytest.raises(ValueError, match="another model"):
        rotor.checkpointed(Net(depth=2), sample, "1GiB", profile=profile)
    document = json.loads(path.read_text())
    document["blocks"][0]["choices"][0]["xbar"] = 0
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match=r"a choice of blocks\[0\]"):
        rotor.Profile.load(path)


@pytest.mark.parametrize(
    ("make", "rows", "kwargs", "cause"),
    [
        (lambda: Net(depth=4), 64, {}, "layers"),
        (lambda: Net(held=lambda: nn.Linear(1, 2)), 64, {}, "layers"),
        (Net, 128, {}, r"shapes \[\(64, 8\)\], and this one has \[\(128, 8\)\]"),
        (Net, 32, {}, "shapes"),
        (Net, 64, {"mask": torch.ones(64, 1)}, "this call has 'input torch.float32, torch"),
    ],
)
def test_a_share_is_not_taken_of_a_profile_that_does_not_match(make, rows, kwargs, cause):
    profile = rotor.measure(Net(held=lambda: nn.Linear(1, 1)), torch.randn(64, WIDTH))
    model, sample = make(), torch.randn(rows, WIDTH)
    for layer in model.layers:
        layer.held = layer.held or nn.Linear(1, 1)
    with pytest.warns(UserWarning, match=f"does not match this Net.*{cause}.*measuring again"):
        planned = rotor.checkpointed(model, sample, "100%", kwargs, profile=profile)
    fresh = rotor.measure(model, sample, kwargs=kwargs)
    assert planned.plan.peak == keep_everything(fresh.chain).peak


def test_a_switch_that_changes_no_layer_is_noticed():
    model, sample = Net(), torch.randn(64, WIDTH)
    model.config = SimpleNamespace(use_cache=False, _attn_implementation="sdpa")
    planned = rotor.checkpointed(model, sample, "1GiB")
    first = planned.profile
    planned(sample)
    assert planned.profile is first
    model.config.use_cache = True
    planned(sample)
    assert planned.profile is not first
    with pytest.raises(ValueError, match="has use_cache=False where the model has use_cache=True"):
        rotor.checkpointed(model, budget="1GiB", profile=first)
    model.config.use_cache, model.config._attn_implementation = False, "eager"
    with pytest.raises(ValueError, match=r"'sdpa' where the model has .*'eager'"):
        rotor.checkpointed(model, budget="1GiB", profile=first)
    model.config._attn_implementation = "sdpa"
    with sdpa_kernel(SDPBackend.MATH), pytest.raises(ValueError, match="flash_sdp=False"):
        rotor.checkpointed(model, budget="1GiB", profile=first)
    assert rotor.checkpointed(model, budget="1GiB", profile=first).profile is first


class Repeated(nn.Linear):
    twice = False

    def __init__(self):
        super().__init__(WIDTH, WIDTH)
        self.rounds, self.calls, self.epoch = 1, 0, 0

    def forward(self, x, *_, **__):
        self.calls += 1
        for _ in range(self.rounds * (1 + self.twice)):
            x = super().forward(x).sin()
        return x


def repeated_layers(is_sequential):
    layers = nn.Sequential(*(Repeated() for _ in range(3)))
    model = layers if is_sequential else Net()
    if not is_sequential:
        model.layers = layers
    return model, layers[1], torch.randn(64, WIDTH)


@pytest.mark.parametrize("is_sequential", [False, True])
@pytest.mark.parametrize(("name", "value"), [("twice", True), ("rounds", 5)])
def test_a_switch_of_any_name_is_measured_once(is_sequential, name, value):
    model, layer, sample = repeated_layers(is_sequential)
    planned, old = rotor.checkpointed(model, sample, "1GiB"), getattr(layer, name)
    first, peak = planned.profile, planned.plan.peak
    for _ in range(2):
        planned(sample).sum().backward()
    assert planned.profile is first
    profiles = []
    for each in [value, old] * 4:
        setattr(layer, name, each)
        planned(sample).sum().backward()
        assert (planned.plan.peak > peak) == (each == value)
        profiles.append(planned.profile)
    assert len({*map(id, profiles)}) == 2


@pytest.mark.parametrize("is_sequential", [False, True])
def test_a_switch_that_returns_to_its_first_value_is_no_counter(is_sequential):
    model, layer, sample = repeated_layers(is_sequential)
    planned, peaks = rotor.checkpointed(model, sample, "1GiB"), []
    for layer.rounds in [2, 3, 4, 1] * 2:
        planned(sample).sum().backward()
        peaks.append(planned.plan.peak)
    assert len({*peaks}) == 4 and peaks[4:] == peaks[:4]


@pytest.mark.parametrize("is_sequential", [False, True])
def test_a_counter_that_the_caller_sets_is_not_measured_for_ever(is_sequential):
    model, layer, sample = repeated_layers(is_sequential)
    planned, profiles = rotor.checkpointed(model, sample, "1GiB"), []
    for layer.epoch in range(10):
        planned(sample).sum().backward()
        profiles.append(planned.profile)
    assert profiles[2] is not profiles[3] is profiles[-1]


def test_when_a_profile_holds_and_when_it_is_refused():
    model, sample = Net(), torch.randn(64, WIDTH)
    with torch.autocast("cpu"):
        profile = rotor.measure(model, sample)
    for given, budget in (sample, "90%"), (sample[:8], "1GiB"), (None, "90%"):
        assert rotor.checkpointed(model.eval(), given, budget, profile=profile).profile is profile
    with pytest.raises(ValueError, match=r"layers.*give a sample"):
        rotor.checkpointed(Net(depth=4), budget="90%", profile=profile)
    with pytest.raises(ValueError, match=r"shapes.*in every process"):
        rotor.checkpointed(model, sample[:8], "90%", profile=replace(profile, communicates=True))


def test_autograd_in_its_other_uses():
    def use(model):
        torch.manual_seed(1)
        x = sample.detach().requires_grad_()
        lent = {name: (2 * w).detach().requires_grad_() for name, w in model.named_parameters()}
        first = torch.func.functional_call(model, lent, x).sum()
        (slope,) = torch.autograd.grad(first, x, create_graph=True)
        total = first + slope.square().sum()
        total.backward(retain_graph=True)
        total.backward()
        return x.grad, [weight.grad for weight in lent.values()]

    model, (sample, _) = Net(dropout), inputs()
    assert_same(use(rotor.checkpointed(model, sample, "70%")), use(model))


def test_budgets_that_depend_on_the_model(monkeypatch):
    model, (sample, _) = deep(), inputs(512)
    profile = rotor.measure(model, sample)
    half = keep_everything(profile.chain).peak // 2
    weights = sum(weight.nbytes for weight in model.parameters())
    monkeypatch.setattr(budgets, "available_memory", lambda: 3 * weights + -(-half * 10 // 9))
    plans = [
        rotor.checkpointed(model, sample, b, profile=profile).plan for b in (half, "50%", "auto")
    ]
    assert plans[0] == plans[1] == plans[2] and plans[0].peak <= half
    with pytest.raises(rotor.Infeasible) as error:
        rotor.checkpointed(model, sample, "0.5 %", profile=profile)
    smallest = error.value.smallest
    assert rotor.checkpointed(model, sample, smallest, profile=profile).plan.peak <= smallest
    with pytest.raises(ValueError, match="a share such as '50%' or 'auto', not '-5%'"):
        rotor.checkpointed(model, sample, "-5%")


def test_solving_a_profile_agrees_with_checkpointed():
    model, (sample, _) = Net(lambda _, y: y.sin().exp().cos()), inputs(256)
    profile = rotor.measure(model, sample)
    points = rotor.curve(profile)
    for budget, time, slots in points:
        plan = rotor.checkpointed(model, sample, budget, profile=profile).plan
        assert plan == rotor.solve(profile, budget, slots) and plan.time == time
    assert points[-1].time == keep_everything(profile.chain).time
    plan = rotor.solve(profile, "80%")
    assert plan == rotor.checkpointed(model, sample, "80%", profile=profile).plan
    assert plan.time < rotor.solve(profile.chain, plan.peak).time
    with pytest.raises(rotor.Infeasible) as error:
        rotor.checkpointed(model, sample, points[0].budget - 1, profile=profile)
    assert error.value.smallest == rotor.smallest_budget(profile) == points[0].budget


def write_to_a_saved_tensor(_, y):
    return y.exp().add_(1)


def write_to_the_input_later(model, x, side, mask):
    x = in_turn(model, x, side, mask)
    side.data.mul_(2)
    return x


def round_a_saved_output(model, x, side, mask):
    for layer in model.layers:
        x = layer(x)
        x.data.round_()
        x = x + side
    return x


def rounding():
    model = Net(loop=round_a_saved_output)
    model.layers = nn.ModuleList(nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.Tanh()) for _ in "abc")
    return model


def in_parallel(model, x, side, mask):
    return sum(layer(x, side) for layer in model.layers)


def under_checkpoint(model, x, side, mask, use_reentrant=False):
    for layer in model.layers:
        x = checkpoint(layer, x, side, use_reentrant=use_reentrant)
    return x


under_reentrant = partial(under_checkpoint, use_reentrant=True)


def reentrant(_, y):
    return checkpoint(torch.sin, y, use_reentrant=True)


@pytest.mark.parametrize("loop", [under_checkpoint, under_reentrant])
def test_a_checkpoint_that_comes_after_planning_gets_a_warning(loop):
    model, (sample, _) = Net(), inputs()
    planned = rotor.checkpointed(copy.deepcopy(model), sample, "80%")
    planned.loop = model.loop = loop
    with pytest.warns(UserWarning, match=r"block layers.\d runs without its plan"):
        assert_same(train(planned, sample, {}), train(model, sample, {}))


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ((torch.ones(4, WIDTH), 0.5), "write '50%'"),
        ((torch.ones(4, WIDTH), "0.25"), "write '25%'"),
        ((torch.ones(4, WIDTH),), "needs a budget, such as"),
        (("50%",), "write budget='50%'"),
        (("50%", {"x": torch.ones(4, WIDTH)}), "write budget='50%'"),
        (({"x": torch.ones(4, WIDTH)}, "50%"), "give it as kwargs="),
    ],
)
def test_a_wrong_call_is_told_the_right_one(arguments, complaint):
    with pytest.raises((TypeError, ValueError), match=complaint):
        rotor.checkpointed(Net(), *arguments)


@pytest.mark.parametrize(
    ("model", "complaint"),
    [
        (lambda: nn.Linear(WIDTH, 1), "no chain of blocks in Linear: its forward calls no layers"),
        (lambda: Net(depth=1), r"calls encoder \(Linear\), layers.0 \(Layer\), head \(Linear\)\."),
        (lambda: Net(loop=in_parallel), "no chain of blocks in Net"),
        (lambda: Net().requires_grad_(False), "nothing that they return needs a gradient"),
        (lambda: Net(loop=under_checkpoint), "block layers.0 cannot be planned"),
        (lambda: Net(loop=under_reentrant), "Net calls torch's checkpoint with use_reentrant"),
        (lambda: Net(reentrant), "layer layers.0 calls torch's checkpoint with use_reentrant"),
        (lambda: nn.Sequential(expert(), Net(reentrant)), "layer 1 calls torch's checkpoint"),
        (lambda: Net(lambda _, y: hidden_kernel(y, y + 1)), "layers.0 .* the result of add"),
        (lambda: Net(loop=write_to_the_input_later), "layers.0 .* an input changes"),
        (rounding, "layers.0 .* the result of tanh"),
        (lambda: Net(write_to_a_saved_tensor), "layers.2 needs has been modified"),
        (lambda: Net(lambda _, y: torch.autograd.grad(y.sin().sum(), y)[0]), "Net differentiates"),
        (lambda: nn.DataParallel(Net()), "give rotor the plain model"),
    ],
)
def test_models_that_are_refused_by_name(model, complaint):
    with pytest.raises((TypeError, ValueError, RuntimeError), match=complaint):
        rotor.measure(model(), torch.randn(4, WIDTH))


def test_a_change_before_backward_is_an_error_not_a_wrong_gradient():
    model, (sample, _) = Net(), inputs()
    profile = rotor.measure(model, sample)
    loss = rotor.checkpointed(model, sample, least_budget(profile), profile=profile)(sample).sum()
    model.layers[0].up.bias.detach().add_(1)
    with pytest.raises(RuntimeError, match=r"of block layers\.0 was modified in place"):
        loss.backward()


@pytest.mark.parametrize("fails", [False, True])
def test_a_forward_without_a_backward_leaves_nothing(fails):
    def note(layer, y):
        storages.append(weakref.ref(y.untyped_storage()))
        y = (y + (constant := Doubled.apply(y.sin(), torch.empty_like))).sin()
        storages.append(weakref.ref(constant.untyped_storage()))
        return y * layer.held[0]

    storages, (sample, _) = [], inputs()
    planned = rotor.checkpointed(Net(note, lambda: [1]), sample, "80%")
    planned.layers[0].held[0] = None if fails else 1
    gc.disable()
    try:
        planned(sample)
    except TypeError:
        assert fails
    finally:
        gc.enable()
    assert storages and not any(storage() for storage in storages)


def test_a_frozen_start_and_a_sequential_with_its_own_forward():
    class Residual(nn.Sequential):
        def forward(self, x):
            return x + super().forward(x)

    model, sample = Residual(*(expert() for _ in range(5))), torch.randn(64, WIDTH)
    model[:2].requires_grad_(False)
    assert [stage.layers[0] for stage in rotor.measure(model, sample).stages] == ["2", "3", "4"]


@pytest.mark.parametrize(
    "make", [lambda: nn.Sequential(*(expert() for _ in range(12))), deep], ids=["layers", "blocks"]
)
def test_under_torch_compile(make):
    model, (sample, _) = make(), inputs(256)
    planned = rotor.checkpointed(copy.deepcopy(model), sample, "60%")
    compiled = torch.compile(planned, backend="aot_eager")
    first, slope, gradients, *_ = train(compiled, sample, {})
    expected = train(model, sample, {})
    assert_same((first, slope, [*gradients.values()]), (*expected[:2], [*expected[2].values()]))

    with pytest.raises(torch._dynamo.exc.Unsupported):
        torch.compile(lambda x: planned(x), backend="eager", fullgraph=True)(sample)

    @torch.compile(backend="aot_eager")
    def whole_step(model):
        torch.autograd.backward(model(sample).sum())

    torch.manual_seed(1)
    whole_step(planned)
    torch.manual_seed(1)
    model(sample).sum().backward()
    assert_same([w.grad for w in planned.parameters()], [w.grad for w in model.parameters()])


def test_a_part_that_the_model_compiles_by_itself():
    inner = torch.compile(lambda y: y.sin() * y, backend="aot_eager")
    model, (sample, kwargs) = Net(lambda _, y: inner(y)), inputs()
    planned = rotor.checkpointed(copy.deepcopy(model), sample, "90%", kwargs)
    assert_same(train(planned, sample, kwargs), train(model, sample, kwargs))
