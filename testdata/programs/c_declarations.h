#pragma once

extern int total;
int from_other_file(void);
