# Interpolation for radiomics as IBSI describes it: 2 mm cubes on a grid with the same centre.
#   ctpipe run configs/radiomics.yaml "images/{case}.nii.gz" --labels "masks/{case}.nii.gz" -o out
version: 1
input:
  image: "images/{case}.nii.gz"
  labels: "masks/{case}.nii.gz"
output: out
stages:
  - resample:
      spacing: 2
      grid: center
      interpolation: linear
      label_interpolation: indicator   # a voxel is in the region if at least half of it is
  - cast: {type: int16}                # back to whole Hounsfield units
  - write_nifti: {path: "images/{case}.nii.gz"}
  - write_nifti: {path: "masks/{case}.nii.gz", volume: labels}
