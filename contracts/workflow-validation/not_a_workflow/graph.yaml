name: Faulty
stesp: []
