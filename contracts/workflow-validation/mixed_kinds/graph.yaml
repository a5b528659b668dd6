name: Faulty
steps: []
nodes: []
