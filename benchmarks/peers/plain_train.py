"""A plain timm and DataLoader fine-tune on whole photos. Argument: a JSON file that describes the job."""

import json
import sys
from pathlib import Path

import timm
import torch
from PIL import Image
from sklearn.metrics import balanced_accuracy_score
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms

BATCH = 16


class Photos(Dataset[tuple[torch.Tensor, int]]):
    def __init__(self, labelled: list[tuple[str, int]], transform: transforms.Compose) -> None:
        self._labelled, self._transform = labelled, transform

    def __len__(self) -> int:
        return len(self._labelled)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        path, label = self._labelled[index]
        return self._transform(Image.open(path).convert("RGB")), label


def main(description: str) -> None:
    job = json.loads(Path(description).read_text())
    torch.manual_seed(job["seed"])
    network = timm.create_model(job["network"], pretrained=True, num_classes=2)
    network = network.to(memory_format=torch.channels_last)
    resize = transforms.Resize((job["side"], job["side"]))
    finish = [
        transforms.ToTensor(),
        transforms.Normalize(*(network.pretrained_cfg[k] for k in ("mean", "std"))),
    ]
    vary = [
        transforms.RandomHorizontalFlip(),
        transforms.RandomChoice([transforms.RandomRotation((turn, turn)) for turn in (0, 90, 180, 270)]),
        transforms.ColorJitter(brightness=0.2),
    ]
    fit = Photos(job["fit"], transforms.Compose([resize, *vary, *finish]))
    loader = DataLoader(fit, BATCH, shuffle=True, drop_last=True)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-3, total_steps=job["epochs"] * len(loader))
    balance = 1 / torch.tensor([label for _, label in job["fit"]]).bincount()
    mixed = torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported())
    for _ in range(job["epochs"]):
        for pixels, labels in loader:
            with mixed:
                odds = network(pixels.contiguous(memory_format=torch.channels_last))
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(odds.float(), labels, balance).backward()
            optimizer.step()
            schedule.step()
    network.eval()
    with torch.no_grad():
        held_back = DataLoader(Photos(job["held_back"], transforms.Compose([resize, *finish])), BATCH)
        called = torch.cat([network(pixels).argmax(1) for pixels, _ in held_back])
    print(json.dumps({"accuracy": balanced_accuracy_score([label for _, label in job["held_back"]], called)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
