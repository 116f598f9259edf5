graph [
  directed 1
  node [ id 1 ]
  node [ id 2 ]
  node [ id 3 ]
  edge [ source 1 target 2 value 9 ]
  edge [ source 1 target 3 value 1 ]
  edge [ source 2 target 1 value 1 ]
]
