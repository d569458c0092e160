/* The callees, in a shared library of their own. They match the ones built into tare. */
#include <stdint.h>

int32_t step(int32_t value) { return value * 2 % 8; }

int32_t step_method(void *self, int32_t value) {
    (void)self;
    return value * 2 % 8;
}
