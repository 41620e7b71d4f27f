# The keys and parameters that this release adds, but for those of DICOM.
input:
  image: "scans/{case}.nii.gz"
  channels: {pet: pet.nrrd}
  labels: "labels/{case}.nii.gz"
  align: {pet: resample}
  label_names: {1: right lung, 2: left lung, 4: liver}
output: channels.out
stages:
  - label_stats: {channel: all}
  - write_patches: {size: 3, points: points.csv, space: LPS, columns: {case: scan}, channel: all}
  - threshold: {max: -500, invert: true}
  - relabel: {map: {1: 0}, outside: mask}
  - crop: {to: labels, margin_voxels: 1, pad: true, multiple_of: 2, fill: -1000, if_empty: keep}
  - resample: {spacing: 40, separate_z: z}
  - fit: {size: 8, pad_only: true}
  - window: {min: -1000, max: 400}
  - normalize: {method: zscore, nonzero: true, min_divisor: 0.001, channel: pet}
  - write_npy: {channel: all}
  - write_npy: {path: "{case}/slice_{slice}.npy", slices: {count: 1}, plane: coronal}
  - write_nrrd: {path: "{case}_{channel}.nrrd", channel: pet}
