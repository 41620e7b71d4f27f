# Replace the table, boards and blankets by air, and keep a picture to check the outline.
#   ctpipe run configs/remove_table.yaml my_scan.nii.gz -o out
version: 1
input: scans/*.nii.gz
output: out
stages:
  - body_mask                  # needs Hounsfield units
  - write_png: {path: "{case}_body.png", layout: ortho, window: lung, overlay: mask}
  - apply_mask: {fill: -1000}
  - write_nifti: {path: "{case}.nii.gz"}
