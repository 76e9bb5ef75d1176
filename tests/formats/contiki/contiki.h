/* Stands in for Contiki-NG's header of this name. */
#include <stdint.h>
