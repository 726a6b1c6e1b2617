#ifndef SPRING_H
#define SPRING_H

#pragma omp declare target
extern double stiffness;
double spring_force(double stretch);
#pragma omp end declare target

void set_stiffness(double value);

#endif
