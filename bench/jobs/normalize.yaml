stages:
  - max
  - normalize: {method: max}
  - write_nifti
