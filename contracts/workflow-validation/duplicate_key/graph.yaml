name: Faulty
name: Twice
nodes: []
