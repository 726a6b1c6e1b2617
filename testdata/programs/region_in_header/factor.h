#ifndef FACTOR_H
#define FACTOR_H
static const float factor = 3;
#endif
