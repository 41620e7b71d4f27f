input: {manifest: cases.csv, non_finite: 0}
output: manifest.out
stages:
  - project: {plane: coronal, method: max}
  - write_npy: {path: "views/{case}.npy"}
