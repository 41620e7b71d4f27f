input: {image: export, select: {min_slices: 2}}
output: dicom.out
stages: [write_nifti]
