# nnU-Net's preprocessing of CT. The numbers are examples: `ctpipe fingerprint --write-config`
# writes this config with those of your data set.
#   ctpipe run configs/nnunet_ct.yaml "imagesTr/{case}_0000.nii.gz" \
#       --labels "labelsTr/{case}.nii.gz" -o out       # or --labels none, for a test set
version: 1
input:
  image: "imagesTr/{case}_0000.nii.gz"
  labels: "labelsTr/{case}.nii.gz"
output: out
stages:
  - crop: {to: nonzero}
  - clip: {min: -960, max: 320}                      # the foreground's 0.5 and 99.5 percentiles
  - normalize: {method: zscore, mean: 60, std: 140}  # and its mean and standard deviation
  - resample:
      spacing: [0.8, 0.8, 2.5]         # x, y, z: nnU-Net's plans list z first
      grid: extent
      interpolation: cubic
      clamp: true
      separate_z: auto
      label_interpolation: argmax      # indicator, to match batchgenerators before 0.25.4
  - write_nifti: {path: "images/{case}.nii.gz"}
  - write_nifti: {path: "labels/{case}.nii.gz", volume: labels}
