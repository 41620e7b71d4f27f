# Head CT with gantry tilt onto a square grid, and a colour picture of each slice.
#   ctpipe run configs/head_untilt.yaml my_dicom_folder -o out
version: 1
input: dicom
output: out
stages:
  - clip: {min: -1024}   # keeps out-of-field padding from bleeding inward
  - untilt               # a scan without tilt passes unchanged
  - write_nifti: {path: "{case}.nii.gz", type: int16}
  - write_png:
      path: "{case}/axial_{slice}.png"
      slices: all
      window: [brain, subdural, bone]   # as red, green and blue
