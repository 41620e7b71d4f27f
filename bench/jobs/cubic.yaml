stages:
  - clip: {min: -1000, max: 1000}
  - normalize: {method: zscore, mean: 100, std: 300}
  - resample: {spacing: 1.5, grid: extent, interpolation: cubic}
  - write_nifti
