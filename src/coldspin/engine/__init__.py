"""The Python side of the kernels: energies as arrays, and sets of reads that move over them."""
