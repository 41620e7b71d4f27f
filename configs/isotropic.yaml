# One orientation, 1.5 mm cubes and values from 0 to 1: a common input for 3D networks.
#   ctpipe run configs/isotropic.yaml my_scans -o out
version: 1
input: scans
output: out
stages:
  - reorient: {to: RAS}
  - clip: {min: -1024}                    # keeps out-of-field padding from bleeding inward
  - resample: {spacing: 1.5}              # linear, about the scan's centre
  - window: {center: -300, width: 1400}   # -1000..400 HU onto 0..1
  - write_nifti: {path: "{case}.nii.gz"}
