"""`nexus new vehicle` and `nexus import`: USD files from data sheets and from other programs' files."""
