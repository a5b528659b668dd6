name: Faulty
nodes: [
