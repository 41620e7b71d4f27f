private: true
input:
  manifest: key.csv
  keep: [site]
  tags: [SeriesNumber]
  select: {min_slices: 2, where: {KVP: {min: 100}}, best: thinnest}
  uneven: interpolate
  segments: {1: "gtv*", 2: absent}
  missing_segments: allow
  label_names: {1: tumour}
output: dicom_private.out
stages:
  - label_stats
  - write_nifti
  - write_nifti: {volume: labels, path: "{case}_labels.nii.gz"}
