#define COUNT 4
