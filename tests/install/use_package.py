"""Uses an installed package and its command in the working folder: use_package.py DICOM_FOLDER."""

import subprocess
import sys

import numpy as np

import ctpipe


def command(*arguments):
    subprocess.run(["ctpipe", *arguments], check=True)


command("phantom", "scans/phantom.nii.gz", "--size", "48,40,24")
scan = ctpipe.load("scans/phantom.nii.gz")
assert scan.xyz.shape == (48, 40, 24)

series = ctpipe.load(sys.argv[1])
assert series.shape[0] == 3
series.save("series.nii.gz")
command("compare", sys.argv[1], "series.nii.gz")

case = ctpipe.Pipeline("isotropic")(scan)
assert case.image.spacing == (1.5, 1.5, 1.5)
assert case.restore(case.image).shape == scan.shape
assert ctpipe.run("isotropic").done == 1
assert np.array_equal(ctpipe.load("out/phantom.nii.gz"), case.image)
command("run", "isotropic", "--output", "by_command")
command("compare", "out/phantom.nii.gz", "by_command/phantom.nii.gz")
subprocess.run(["ctpipe-nnunet", "--help"], check=True)  # without nnU-Net

try:
    ctpipe.load("series.nii.gz", "cuda:99")
    sys.exit("a GPU that is not there gave no error")
except ctpipe.DeviceError as error:
    print(error)
print(f"ctpipe {ctpipe.__version__} works, with", *sorted(ctpipe.features))
