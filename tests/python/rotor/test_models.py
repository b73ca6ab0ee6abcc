"""Models of torchvision and Hugging Face, from small configurations and with no download."""

import copy

import pytest
import torch
from torch import nn

from cubake import rotor
from cubake.rotor.choosing import least_budget
from cubake.rotor.plan import keep_everything
from helpers import ROOT, need_module

pytestmark = pytest.mark.usefixtures("quiet_torch")

WORDS = 32
TOKENS = {"vocab_size": WORDS, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
LANGUAGE_MODELS = {
    "LlamaForCausalLM": (
        {**SIZES, "intermediate_size": 32, "num_key_value_heads": 1, "attention_dropout": 0.1},
        ["model.layers"],
    ),
    "GPT2LMHeadModel": ({**SIZES, "n_positions": 64}, ["transformer.h"]),
    "BertForMaskedLM": ({**SIZES, "intermediate_size": 32}, ["bert.encoder.layer"]),
    "T5ForConditionalGeneration": (
        {**SIZES, "num_decoder_layers": 2, "d_kv": 8, "d_ff": 32, "decoder_start_token_id": 0},
        ["encoder.block", "decoder.block"],
    ),
}


@pytest.fixture
def transformers(monkeypatch, fixed_times):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    need_module("transformers")
    import transformers

    return transformers


def build(transformers, name):
    kind = getattr(transformers, name)
    return kind(kind.config_class(**TOKENS, **LANGUAGE_MODELS[name][0])).train()


def text(length, rows=4, is_padded=True):
    words, mask = torch.randint(3, WORDS, (rows, length)), torch.ones(rows, length, dtype=int)
    if is_padded:
        mask[0, length // 2 :] = 0
    labels = words.masked_fill(mask == 0, -100)
    return {"input_ids": words * mask, "attention_mask": mask, "labels": labels}


def left_behind(model):
    gradients = {name: weight.grad for name, weight in model.named_parameters()}
    return gradients, dict(model.state_dict()), torch.rand(3)


def assert_same(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


def tight_budgets(profile):
    least, most = least_budget(profile), keep_everything(profile.chain).peak
    assert least < most
    return least, (least + most) // 2


@pytest.mark.parametrize("name", LANGUAGE_MODELS)
def test_language_models(name, transformers):
    def train(model):
        torch.manual_seed(1)
        results = []
        for batch in batches:
            output = model(**batch)
            output.loss.backward()
            results.append((output.loss, output.logits))
        return results, left_behind(model)

    model, batches = build(transformers, name), [text(24), text(13), text(17, is_padded=False)]
    profile = rotor.measure(model, kwargs=batches[0])
    blocks = [f"{stack}.{i}" for stack in LANGUAGE_MODELS[name][1] for i in range(2)]
    assert [stage.layers[0] for stage in profile.stages] == blocks
    expected = train(copy.deepcopy(model))
    for budget in tight_budgets(profile):
        planned = rotor.checkpointed(
            copy.deepcopy(model), None, budget, batches[0], profile=profile
        )
        assert_same(train(planned), expected)
        assert planned.profile is profile
    assert "_attn_implementation_internal=" in profile.conditions
    if model.can_generate():
        prompt = {"input_ids": batches[2]["input_ids"], "max_new_tokens": 3}
        assert_same(planned.eval().generate(**prompt), model.eval().generate(**prompt))


def test_a_longer_batch_that_asks_for_hidden_states(transformers):
    def train(model):
        torch.manual_seed(1)
        output = model(**batch, output_hidden_states=True)
        (output.loss + output.hidden_states[1].sum()).backward()
        return output.hidden_states, left_behind(model)

    model, batch = build(transformers, "LlamaForCausalLM"), text(18)
    planned = rotor.checkpointed(copy.deepcopy(model), budget="100%", kwargs=text(16))
    assert_same(train(planned), train(model))
    assert planned.plan.choices and planned.profile.shapes[0] == (4, 18)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_the_models_own_checkpointing_is_named(transformers):
    model, batch = build(transformers, "LlamaForCausalLM"), text(8)
    planned = rotor.checkpointed(model, budget="100%", kwargs=batch)
    planned(**batch)
    planned.gradient_checkpointing_enable()
    with pytest.warns(UserWarning, match=r"without its plan.*own gradient checkpointing is on"):
        planned(**batch).loss.backward()
    with pytest.raises(ValueError, match="gradient checkpointing of this LlamaForCausalLM is on"):
        rotor.checkpointed(model, budget="50%", kwargs=batch)
    for block in model.model.layers:
        block.gradient_checkpointing = False
    assert rotor.checkpointed(model, budget="90%", kwargs=batch).plan.choices


def test_the_trainer_in_mixed_precision(transformers, tmp_path):
    def train(model):
        arguments = transformers.TrainingArguments(
            tmp_path,
            max_steps=2,
            per_device_train_batch_size=4,
            bf16=True,
            use_cpu=True,
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        trainer = transformers.Trainer(model, arguments, train_dataset=rows, eval_dataset=rows)
        trainer.train()
        trainer.save_model()
        saved = type(model).from_pretrained(tmp_path)
        return trainer.evaluate()["eval_loss"], dict(saved.state_dict())

    need_module("accelerate")
    model, batch = build(transformers, "LlamaForCausalLM"), text(24, rows=8)
    rows = [{"unused": "text", **{key: batch[key][i] for key in batch}} for i in range(8)]
    with torch.autocast("cpu"):
        planned = rotor.checkpointed(copy.deepcopy(model), budget="85%", kwargs=text(24))
    assert_same(train(planned), train(model))
    assert planned.plan.choices


def test_the_example_in_the_docs(transformers, capsys):
    example = {}
    exec((ROOT / "docs/rotor.md").read_text().split("```")[5].removeprefix("python"), example)
    assert example["planned"].plan.choices
    assert capsys.readouterr().out.startswith("['model.layers.0', ")


def resnet(models):
    blocks = ["layer1.0", "layer1.1", "layer2", "layer3", "layer4"]
    return models.ResNet(models.resnet.BasicBlock, [2, 1, 1, 1], num_classes=4), blocks


def vision_transformer(models):
    model = models.VisionTransformer(32, 8, 2, 2, 16, 32, 0.1, 0.1, num_classes=4)
    nn.init.normal_(model.heads.head.weight)  # It starts at zero, and so would all gradients.
    return model, [*(f"encoder.layers.encoder_layer_{i}" for i in range(2)), "heads"]


@pytest.mark.parametrize("make", [resnet, vision_transformer])
def test_vision_models(make):
    def train(model):
        torch.manual_seed(1)
        output = model(images)
        output.square().mean().backward()
        with torch.no_grad():
            return output, model.eval()(images), left_behind(model)

    need_module("torchvision")
    from torchvision import models

    (model, blocks), images = make(models), torch.randn(4, 3, 32, 32)
    profile = rotor.measure(model, images)
    assert all(s.layers[0].startswith(name) for s, name in zip(profile.stages, blocks, strict=True))
    planned = rotor.checkpointed(
        copy.deepcopy(model), images, tight_budgets(profile)[0], profile=profile
    )
    assert_same(train(planned), train(model))
