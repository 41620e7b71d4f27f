stages:
  - median: {radius: 1}
  - gaussian: {sigma: 1.5}
  - write_nifti
