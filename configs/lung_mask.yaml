# A mask of the aerated lungs. Dense disease at their surface (tumours, collapse, fluid) is left out.
#   ctpipe run configs/lung_mask.yaml my_scan.nii.gz -o out
version: 1
input: scans/*.nii.gz
output: out
stages:
  - lung_mask
  - write_nifti: {path: "{case}_lungs.nii.gz", volume: mask}
  - write_png: {path: "{case}_lungs.png", layout: ortho, window: lung, overlay: mask}
