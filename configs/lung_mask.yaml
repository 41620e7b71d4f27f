# A mask of the aerated lungs and the airways. Dense disease (tumours, collapse, fluid) is left out.
#   ctpipe run configs/lung_mask.yaml my_scan.nii.gz -o out
version: 1
input: scans/*.nii.gz
output: out
stages:
  - body_mask
  - threshold: {max: -400, within: mask}   # the air inside the patient
  # 200 ml drops most bowel gas. The airways often join the lungs, so keep: 2 would not.
  - components: {min_volume: 200000}
  - morphology: {op: close, radius: 3}     # takes in the small vessels
  - fill_holes
  - write_nifti: {path: "{case}_lungs.nii.gz", volume: mask}
  - write_png: {path: "{case}_lungs.png", layout: ortho, window: lung, overlay: mask}
