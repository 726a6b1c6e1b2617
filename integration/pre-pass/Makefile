# omp2cuda as a pre-pass. squares.cu can be committed and reviewed; `make check` fails if it is stale.
OMP2CUDA = omp2cuda
NVCC = nvcc

squares: squares.cu
	$(NVCC) $(NVCCFLAGS) $< -o $@

# Unchanged output keeps its date, so a stamp records that the translation has run.
squares.cu: squares.stamp ;
squares.stamp: squares.c
	$(OMP2CUDA) $< -o squares.cu -MMD -MP -MT $@
	touch $@

check:
	$(OMP2CUDA) squares.c -o squares.cu --check

.PHONY: check
-include squares.d
