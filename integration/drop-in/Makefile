# Written for clang's offloading. To build with omp2cuda: make CC="omp2cuda cc"
CC = clang
OFFLOAD = -fopenmp -fopenmp-targets=nvptx64-nvidia-cuda --offload-arch=sm_80
CFLAGS = -O2 -Wall -MMD $(OFFLOAD)

springs: main.o libspring.a
	$(CC) $(OFFLOAD) main.o -L. -lspring -o $@

libspring.a: spring.o
	$(AR) rcs $@ $^

clean:
	$(RM) springs *.o *.a *.d

.PHONY: clean
-include *.d
