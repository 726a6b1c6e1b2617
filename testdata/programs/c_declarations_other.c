#include "c_declarations.h"

extern const int limit;
int thrice(int);

int from_other_file(void) { return thrice(limit) + total; }
int delete(void) { return 5; }
