"""A plain Pillow, torchvision and onnxruntime loop. Arguments: a model file and a folder of photos."""

import json
import sys
import time
from pathlib import Path

import onnxruntime
import torch
from PIL import Image
from torchvision import transforms


def main(model: str, folder: str) -> None:
    torch.set_num_threads(1)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    (pixels,) = session.get_inputs()
    to_tensor = transforms.Compose([transforms.Resize(pixels.shape[1:3]), transforms.PILToTensor()])
    photos = sorted(Path(folder).iterdir())
    began = time.process_time()
    for photo in photos:
        image = Image.open(photo)
        image.draft("RGB", tuple(pixels.shape[2:0:-1]))  # the JPEG is decoded no larger than needed
        rgb = to_tensor(image.convert("RGB"))
        session.run(None, {pixels.name: rgb.flip(0).permute(1, 2, 0)[None].contiguous().numpy()})
    print(json.dumps({"ms": 1000 * (time.process_time() - began) / len(photos)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
