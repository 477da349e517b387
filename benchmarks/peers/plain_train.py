"""A timm and DataLoader fine-tune of the same shortened, partly frozen network as `fast`, on whole photos.

Argument: a JSON file that describes the job. The photos are decoded once, and kept at the network's size.
"""

import json
import sys
import time
from pathlib import Path

import timm
import torch
from PIL import Image
from sklearn.metrics import balanced_accuracy_score
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms

BATCH = 16


class Photos(Dataset[tuple[torch.Tensor, int]]):
    def __init__(self, labelled: list[tuple[str, int]], side: int, transform: transforms.Compose) -> None:
        self._labelled, self._transform = [(read(path, side), label) for path, label in labelled], transform

    def __len__(self) -> int:
        return len(self._labelled)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        photo, label = self._labelled[index]
        return self._transform(photo), label


def read(path: str, side: int) -> Image.Image:
    photo = Image.open(path)
    photo.draft("RGB", (side, side))
    return photo.convert("RGB").resize((side, side))


def shortened(whole: torch.nn.Module, frozen: int, groups: int) -> tuple[torch.nn.Module, torch.nn.Module]:
    """The frozen groups of blocks, and those that learn."""
    following = whole.blocks[groups][0]
    front = torch.nn.Sequential(whole.conv_stem, whole.bn1, *whole.blocks[:frozen]).eval()
    head = (
        torch.nn.AdaptiveAvgPool2d(1),
        torch.nn.Flatten(),
        torch.nn.Linear(following.conv_pw.out_channels, 2),
    )
    rest = torch.nn.Sequential(*whole.blocks[frozen:groups], following.conv_pw, following.bn1, *head)
    return front.requires_grad_(False), rest


def main(description: str) -> None:
    job = json.loads(Path(description).read_text())
    torch.manual_seed(job["seed"])
    whole = timm.create_model(job["network"], pretrained=True).to(memory_format=torch.channels_last)
    front, network = shortened(whole, job["frozen"], job["groups"])
    finish = [
        transforms.ToTensor(),
        transforms.Normalize(*(whole.pretrained_cfg[k] for k in ("mean", "std"))),
    ]
    vary = [
        transforms.RandomHorizontalFlip(),
        transforms.RandomChoice([transforms.RandomRotation((turn, turn)) for turn in (0, 90, 180, 270)]),
        transforms.ColorJitter(brightness=0.2),
    ]
    fit = Photos(job["fit"], job["side"], transforms.Compose([*vary, *finish]))
    loader = DataLoader(fit, BATCH, shuffle=True, drop_last=True)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-3, total_steps=job["epochs"] * len(loader))
    balance = 1 / torch.tensor([label for _, label in job["fit"]]).bincount()
    mixed = torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported())
    began = time.process_time()
    for _ in range(job["epochs"]):
        for pixels, labels in loader:
            with mixed:
                odds = network(front(pixels.contiguous(memory_format=torch.channels_last)))
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(odds.float(), labels, balance).backward()
            optimizer.step()
            schedule.step()
    fitting = time.process_time() - began
    network.eval()
    with torch.no_grad():
        held_back = DataLoader(Photos(job["held_back"], job["side"], transforms.Compose(finish)), BATCH)
        called = torch.cat([network(front(pixels)).argmax(1) for pixels, _ in held_back])
    accuracy = balanced_accuracy_score([label for _, label in job["held_back"]], called)
    print(json.dumps({"accuracy": accuracy, "fitting": fitting}))


if __name__ == "__main__":
    main(*sys.argv[1:])
