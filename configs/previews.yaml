# Pictures to check a data set by eye. No volume is written.
#   ctpipe run configs/previews.yaml my_scans/ -o out
version: 1
input: scans/*.nii.gz
output: out
stages:
  - write_png: {layout: ortho}   # with labels, add overlay: labels
  - write_png: {layout: montage, slices: {count: 16}}
  - write_png: {path: "{case}/lungs.png", plane: coronal, window: lung}
  # The brightest voxel along each line of sight shows the skeleton, and any metal.
  - project: {plane: coronal}
  - write_png: {path: "{case}/bones.png", plane: coronal, window: bone}
