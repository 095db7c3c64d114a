define member::host {}
