name: kettle
summary: Pours tea
provides:
  water: {interface: water}
resources:
  leaves: {type: file, filename: leaves.txt}
