import json
import subprocess
import sys
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import safetensors.torch
import timm
import torch

from catchsort.core.errors import DataError, ModelError
from catchsort.model.spec import InputSpec
from catchsort_train.data.photos import prepare_views
from catchsort_train.demo_model import drawn_data
from catchsort_train.network import loop
from catchsort_train.network.backbones import load_backbone
from catchsort_train.network.batches import Batches, targets_for
from catchsort_train.network.classifier import Classifier
from catchsort_train.network.learner import default_epochs
from catchsort_train.network.lessons import Lessons
from catchsort_train.network.novelty import Novelty, novelties
from catchsort_train.network.processes import Processes
from catchsort_train.network.surgery import fold_layer_scales, swap_gelu_for_silu
from catchsort_train.options import FitOptions
from catchsort_train.papers.networks import NETWORKS as PAPER_NETWORKS
from catchsort_train.recipes import RECIPES
from tests.support.datasets import photo_set
from tests.support.mosquitto import free_port

NETWORKS = {"fast": RECIPES["fast"], **PAPER_NETWORKS}
FAST = replace(RECIPES["fast"], input=InputSpec(width=64, height=32))
SCRATCH = FitOptions(epochs=3, from_scratch=True)
TASKS = {"health": 1, "sex": 1}
CPU = Processes(torch.device("cpu"))


@pytest.fixture(scope="module")
def data():
    return drawn_data(32, FAST.input)


def trained(data, options, work):
    return FAST.learner(data, options, work).train(np.arange(32))


def same_weights(one, other):
    return all(torch.equal(value, other.state_dict()[name]) for name, value in one.state_dict().items())


def test_an_interrupted_run_resumes_to_the_very_same_network(data, tmp_path, monkeypatch):
    whole = trained(data, SCRATCH, tmp_path / "whole")
    run_epoch, epochs = loop.Trainer.run_epoch, []

    def interrupted_once(self, batches, epoch, total):
        epochs.append(epoch)
        if epochs == [0, 1]:
            raise KeyboardInterrupt
        return run_epoch(self, batches, epoch, total)

    monkeypatch.setattr(loop.Trainer, "run_epoch", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        trained(data, SCRATCH, tmp_path)
    assert same_weights(trained(data, SCRATCH, tmp_path), whole)
    assert epochs == [0, 1, 1, 2]
    assert not same_weights(trained(data, replace(SCRATCH, seed=1), tmp_path), whole)


def test_the_stopping_rule_ends_training_early(data, tmp_path, caplog):
    caplog.set_level("INFO", loop.__name__)
    trained(data, replace(SCRATCH, stop_at_loss=100), tmp_path)
    assert [message[:12] for message in caplog.messages] == ["Epoch 1 of 3"]


def test_local_weights_give_the_features_that_timm_gives(tmp_path):
    safetensors.torch.save_model(timm.create_model(FAST.backbone), weights := tmp_path / "own.safetensors")
    source = load_backbone(FAST.backbone, weights, pretrained=True)
    ours = Classifier(load_backbone(FAST.backbone, weights, pretrained=True), TASKS).eval()
    pixels = torch.randint(0, 255, (2, 64, 64, 3), dtype=torch.uint8)
    mean, deviation = (torch.tensor(values).view(3, 1, 1) for values in (source.mean, source.deviation))
    expected = source.module.eval()((pixels.flip(3).permute(0, 3, 1, 2) / 255 - mean) / deviation)[0]
    inside = np.s_[..., 3:-3, 3:-3]  # the padding's colour differs
    torch.testing.assert_close(ours.maps(pixels)[0][inside], expected[inside], atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("name", [name for name, recipe in NETWORKS.items() if recipe.frozen_through])
def test_freezing_changes_no_feature(name):
    recipe, backbone = NETWORKS[name], NETWORKS[name].load(None, pretrained=False)
    for norm in backbone.module.modules():
        if isinstance(norm, torch.nn.BatchNorm2d):
            norm.running_mean.normal_(0, 0.1)
            norm.running_var.uniform_(0.5, 2)
    plain, frozen = (Classifier(deepcopy(backbone), TASKS, last) for last in (None, recipe.frozen_through))
    pixels = torch.randint(0, 255, (1, recipe.input.height, recipe.input.width, 3), dtype=torch.uint8)
    with torch.no_grad():
        torch.testing.assert_close(
            frozen.eval().maps(pixels), plain.eval().maps(pixels), atol=1e-3, rtol=1e-3
        )
    learning = [parameter.requires_grad for parameter in frozen.backbone.parameters()]
    assert not learning[0] and any(learning[-2:])  # a fixed norm leaves a fixed bias


def test_a_quickened_convnext_computes_nearly_the_same():
    torch.manual_seed(0)
    network, pixels = (
        timm.create_model("convnext_atto", conv_mlp=False, ls_init_value=0.5).eval(),
        torch.randn(1, 3, 64, 64),
    )
    for name, parameter in network.named_parameters():
        if name.endswith(("gamma", "bias")):
            parameter.data.uniform_(-1, 1)
    expected = network(pixels)
    fold_layer_scales(network)
    torch.testing.assert_close(network(pixels), expected, atol=1e-4, rtol=0)
    swap_gelu_for_silu(network)
    assert 0 < (network(pixels) - expected).norm() < 0.02 * expected.norm()


def test_the_default_length_follows_the_hardware_and_the_data(monkeypatch):
    cpu, gpu = Processes(torch.device("cpu")), Processes(torch.device("cuda"))
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    assert [default_epochs(FAST, photos, cpu) for photos in (50, 2000, 100_000)] == [40, 8, 1]
    assert default_epochs(FAST, 10_000, gpu) == 13
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    assert default_epochs(FAST, 2000, cpu) == 4


def test_weights_of_another_network_are_refused(tmp_path):
    safetensors.torch.save_model(timm.create_model("resnet10t"), weights := tmp_path / "other.safetensors")
    with pytest.raises(ModelError, match="not weights for mobilenetv2"):
        load_backbone(FAST.backbone, weights, pretrained=True)


def test_missing_weights_never_mean_training_from_scratch(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(ModelError, match="--weights FILE, or ask for --from-scratch"):
        load_backbone(FAST.backbone, None, pretrained=True)


def test_classes_weigh_alike_and_a_missing_label_weighs_nothing(data):
    labels = [{"health": 1}] * 6 + [{"health": 0, "sex": 0}] * 2 + [{"sex": 1}] * 2
    samples = [replace(one, labels=given) for one, given in zip(data.samples, labels, strict=False)]
    own = prepare_views("fast", FAST.input, samples, data.cases.items[:10])
    targets = targets_for(own, Lessons(own, SCRATCH, 3, guarded=False), np.arange(10), balance=True)
    wanted, weight = targets["health"]
    assert weight[wanted[:, 1] > 0.5].sum() == pytest.approx(weight[wanted[:, 1] < 0.5].sum())
    assert [int((weights == 0).sum()) for _, weights in targets.values()] == [2, 6]


def test_one_class_is_one_line(data):
    with pytest.raises(DataError, match="health label is healthy, and training needs both classes"):
        prepare_views("fast", FAST.input, data.samples[::4], data.cases.items[::4])


def test_no_composed_view_shows_a_held_back_animal(data, monkeypatch):
    lessons, chosen = Lessons(data, SCRATCH, 8, guarded=True), np.arange(20)
    monkeypatch.setattr(lessons, "inputs", lambda views, looks: views)
    batches = Batches(lessons, {}, chosen, SCRATCH, 16, CPU)
    shown = np.concatenate([batches[step][0] for step in range(40)])
    assert set(lessons.kinds[shown]) == {"", "clump", "outlier"}
    assert set(lessons.sources[shown].ravel()) == set(chosen)


def test_kept_features_stand_for_the_same_views_as_pixels(data):
    network = Classifier(FAST.load(None, pretrained=False), TASKS, FAST.frozen_through).eval()
    torch.nn.init.normal_(network.heads.weight, std=100)
    lessons = Lessons(data, SCRATCH, 3, guarded=True)
    views, looks = np.array([0, 5, 31, 32, len(lessons.kinds) - 1]), np.array([0, 2, 1, 3, 3])
    pixels = lessons.inputs(views, looks)
    assert lessons.keep(network, CPU)
    with torch.no_grad():
        expected, found = network.front(pixels), lessons.inputs(views, looks)
        assert (found - expected).norm() < 0.03 * expected.norm() < (found - expected.roll(1, 0)).norm()
        torch.testing.assert_close(network(expected), network(pixels))


def test_torchrun_trains_with_two_processes(tmp_path):
    photos = photo_set(tmp_path / "photos", animals=8, photos=1)
    launch = [
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={free_port()}",
    ]
    train = [
        "-m",
        "catchsort",
        "train",
        photos,
        "--out",
        tmp_path / "run",
        "--epochs=2",
        "--from-scratch",
        "--json",
    ]
    result = subprocess.run([sys.executable, *launch, *train], capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["health"]["photo"]["accuracy"] is not None
    assert result.stderr.count("Epoch 2 of 2, 2 processes") == 1
    assert (tmp_path / "run" / "float.onnx").exists()


def test_a_broad_task_does_not_take_in_the_other_tasks_species():
    torch.manual_seed(0)
    shrimp, crabs = 0.5 + 0.3 * torch.randn(1200, 40), torch.randn(1200, 40)
    two_species, one_species = (
        [Novelty(shrimp[:500]), Novelty(crabs[:500])],
        [Novelty(half) for half in crabs[:1000].split(500)],
    )
    limit = 1.3 * novelties(two_species, crabs[1000:])[:, 1].quantile(0.97)
    assert (two_species[1](shrimp[1000:]) < limit).all()
    assert (novelties(two_species, shrimp[1000:])[:, 1] > limit).float().mean() > 0.95
    assert (novelties(one_species, crabs[1000:]) < limit).float().mean() > 0.98
