stages:
  - reorient
  - resample: {spacing: 1.5, grid: origin}
  - window: {center: -300, width: 1400}
  - write_nifti
