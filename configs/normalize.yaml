# Divide each scan by its highest value, and keep a preview of every axial slice.
#   ctpipe run configs/normalize.yaml my_scan.nii.gz -o out
version: 1
input: scans/*.nii.gz
output: out
stages:
  - max                        # goes into the record and summary.csv
  - normalize: {method: max}   # v / max as float32; air stays negative
  - write_nifti: {path: "{case}.nii.gz"}
  - write_png: {path: "{case}/axial_{slice}.png", slices: all}
