"""Segments a CT scan with a MONAI network, and saves the labels on the scan's own grid.

    python segment.py SCAN LABELS.nii.gz [WEIGHTS]

The stages and the network are those of MONAI's bundle spleen_ct_segmentation, and WEIGHTS is its
models/model.pt. Without weights the network is untrained, and its labels mean nothing.
"""

import sys

import torch
from monai.inferers import sliding_window_inference
from monai.networks.nets import UNet

import ctpipe
from ctpipe import stages


def main(scan: str, destination: str, weights: str | None = None) -> None:
    device = "cuda" if torch.cuda.is_available() and "cuda" in ctpipe.features else "cpu"
    network = UNet(3, 1, 2, (16, 32, 64, 128, 256), (2, 2, 2, 2), num_res_units=2, norm="batch")
    if weights:
        network.load_state_dict(torch.load(weights, map_location="cpu", weights_only=True))
    network.to(device).eval()

    pipeline = ctpipe.Pipeline(
        [
            stages.reorient(to="RAS"),
            stages.resample(spacing=[1.5, 1.5, 2], grid="origin"),
            stages.window(min=-57, max=164),
        ],
        device=device,
    )
    case = pipeline(scan)
    image = torch.from_dlpack(case.image.xyz)  # MONAI's networks are trained on (x, y, z)
    with torch.inference_mode():
        logits = sliding_window_inference(image[None, None], (96, 96, 96), 4, network, overlap=0.5)
    case.restore(logits[0].softmax(0), order="xyz").save(destination)


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(*sys.argv[1:])
