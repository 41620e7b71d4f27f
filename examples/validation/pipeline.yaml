# The pipeline to validate: a body mask, and a soft tissue window on 4 mm cubes.
version: 1
input: scans
output: out
stages:
  - resample: {spacing: 4}
  - body_mask
  - window: {center: 40, width: 400}
  - write_nifti: {path: "images/{case}.nii.gz"}
  - write_nifti: {path: "masks/{case}.nii.gz", volume: mask}
