# Every stage of the release, but for `project`, from which there is no way back.
input:
  image: "scans/{case}.nii.gz"
  labels: "labels/{case}.nii.gz"
output: every_stage.out
stages:
  - grayscale
  - max
  - stats: {percentiles: [5, 95]}
  - label_stats
  - combine: {with: "scans/{case}.nii.gz", op: max}
  - clip: {min: -1000, max: 1000}
  - lung_mask
  - write_nrrd: {volume: mask, path: "{case}_lungs.nrrd"}
  - untilt
  - reorient: {to: PSR}
  - median: {radius: 1}
  - body_mask
  - apply_mask: {fill: -1000}
  - crop: {above: -500, margin: 5}
  - resample: {spacing: 18}
  - fit: {multiple_of: 4}
  - gaussian: {sigma: 9}
  - threshold: {min: -500}
  - morphology: {op: close, radius: 20}
  - components: {keep: 1}
  - fill_holes
  - relabel: {map: {1: 1, 2: 1, 3: 2}, others: 0}
  - write_png: {layout: montage, slices: {count: 2}, path: "{case}.png"}
  - write_patches: {size: 4, around: mask}
  - window: {preset: soft_tissue}
  - normalize: {method: zscore}
  - rescale: {scale: 10, offset: 100}
  - cast: {type: uint8}
  - write_nifti
  - write_nifti: {volume: labels, path: "{case}_labels.nii.gz"}
  - write_npy: {volume: mask}
